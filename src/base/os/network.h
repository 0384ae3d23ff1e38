// Host names and IP addresses.
#pragma once

#include <string>
#include <vector>

#include "base/error.h"

namespace dsh::os {

// Blocks. The addresses are numeric, IPv6 ones without brackets. Fails with NOT_FOUND.
Result<std::vector<std::string>> resolve_host(const std::string& name);

// Whether it is an ordinary address on the internet. False for loopback, private, link-local, shared, multicast,
// documentation and reserved ranges, for IPv6 forms that wrap one of those, and for what is no address.
bool is_public_address(const std::string& address);

// Whether it leads to this machine or its link, where services trust whoever connects: loopback, link-local and
// unspecified addresses, and those of this machine's interfaces.
bool is_local_address(const std::string& address);

// The address that a URL's host is, or that `localhost` stands for, unless that is public. Otherwise empty.
std::string private_address_in(const std::string& host);

}  // namespace dsh::os
