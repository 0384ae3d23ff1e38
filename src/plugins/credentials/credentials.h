// The `credentials` seam. Config holds a secret's name; its value is looked up for each use.
#pragma once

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
};

class Credentials {
 public:
  static constexpr std::string_view key = "credentials";
  virtual ~Credentials() = default;

  // Fails with MISSING_CREDENTIAL, saying how to supply it, or INVALID_CREDENTIAL.
  virtual Task<Credential> resolve(std::string name) = 0;
  // The files of the user's that it reads secrets from, which the sandbox hides wherever they really are.
  virtual std::vector<std::string> files() const = 0;
  // Whether an environment variable has the name or value of a secret that has been resolved.
  virtual bool is_secret(std::string_view name, std::string_view value) const = 0;
};

}  // namespace dsh
