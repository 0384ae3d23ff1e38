// TCP on loopback. A socket stays in the network namespace where it was made, whichever process then uses it.
#pragma once

#include "base/async.h"
#include "base/os/fd.h"

namespace dsh::os {

enum class IpVersion : uint8_t { v4, v6 };

// It does not block.
Result<Fd> make_tcp_socket(IpVersion version);

// On 127.0.0.1. Port 0 is any free one. Returns the port.
Result<int> listen_on_loopback(const Fd& socket, int port);
Task<Fd> accept_connection(const Fd& listener, Stop stop);
Task<> connect_to_loopback(const Fd& socket, IpVersion version, int port, Stop stop);

// Appends what arrives next. Returns false at the end.
Task<bool> receive(const Fd& socket, std::string& bytes, Stop stop);
// Ends when the other side has closed, without reading. It may never end if bytes arrive first.
Task<> until_hung_up(const Fd& socket, Stop stop);
// Copies both ways, starting with the bytes given for each side, until both have ended.
Task<> relay(Fd first, std::string to_first, Fd second, std::string to_second, Stop stop);

// What listens in this process's network namespace.
std::vector<int> listening_ports();
std::vector<std::string> bound_socket_paths();

}  // namespace dsh::os
