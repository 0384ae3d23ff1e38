// The start of a connection to an HTTP proxy.
#pragma once

#include "plugins/network/hosts.h"

namespace dsh {

struct ProxyRequest {
  Destination destination;
  std::string credential;  // As Basic authentication spells it. Empty if there is none.
  bool is_tunnel = false;
  std::string for_server;  // The request as an origin server expects it, and whatever followed.

  // `bytes` hold the whole head. Fails with INVALID_URL.
  static Result<ProxyRequest> parse(std::string_view bytes);
};

inline constexpr std::string_view end_of_head = "\r\n\r\n";

// A whole response, after which the connection closes.
std::string proxy_response(int status, std::string_view text);

}  // namespace dsh
