// The `credentials` seam. Config holds a secret's name; its value is looked up for each use.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/task.h"

namespace dsh {

struct Credential {
  // A shorter one is a placeholder for a local server, and would match innocent text.
  static constexpr size_t shortest_real_secret = 8;

  std::string secret;
  std::string source;  // Where it came from, for people.

  // A key goes into a header, so it is printable ASCII without spaces.
  static bool is_well_formed(std::string_view key) {
    return std::ranges::all_of(key, [](char letter) { return letter > ' ' && letter <= '~'; });
  }
};

class Credentials {
 public:
  static constexpr std::string_view key = "credentials";
  virtual ~Credentials() = default;

  // Fails with MISSING_CREDENTIAL, saying how to supply it, or INVALID_CREDENTIAL.
  virtual Task<Credential> resolve(std::string name) = 0;
  // The files of the user's that it reads secrets from, which the sandbox hides wherever they really are.
  virtual std::vector<std::string> files() const = 0;
  // For a secret that may never be resolved, such as the key of a route that is not in use.
  virtual void mark_secret(const std::string& name) = 0;
  // Whether an environment variable has the name or value of a secret that has been resolved or marked.
  virtual bool is_secret(std::string_view name, std::string_view value) const = 0;

  // The provider's own store. Each fails with INVALID_CREDENTIAL, and changes nothing, if that cannot be read.
  virtual Result<std::vector<std::string>> stored_names() const = 0;
  // Without a secret, removes the entry. Returns where the store is, for people.
  virtual Result<std::string> store(const std::string& name, const std::optional<std::string>& secret) = 0;
};

}  // namespace dsh
