// A web address, parsed as the HTTP client will parse it.
#pragma once

#include <string>

#include "base/error.h"

namespace dsh {

struct Url {
  // `text` may be relative to `base`. The result has no fragment. Fails with INVALID_URL, also for a scheme other than
  // http and https, and for a user name or password.
  static Result<Url> parse(const std::string& text, const Url* base = nullptr);

  // Whether the environment names a proxy for this scheme. NO_PROXY may still exempt the host.
  bool has_proxy() const;

  std::string text;
  std::string host;  // In lower-case ASCII. An IPv6 address has its brackets.
  std::string port;
};

}  // namespace dsh
