#include "base/os/socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

namespace dsh::os {

Result<Fd> pin_socket(const std::string& path, Pid server) {
  Fd pinned(open(path.c_str(), O_PATH | O_CLOEXEC));
  if (!pinned) return errno_error(path);
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format_to_n(address.sun_path, sizeof address.sun_path - 1, "/proc/self/fd/{}", pinned.get());
  const Fd probe(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  ucred peer{};
  socklen_t size = sizeof peer;
  if (connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      getsockopt(probe.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    return errno_error(path);
  }
  if (peer.pid != server)
    return fail("PERMISSION_DENIED", "{}: process {} listens there, and not {}", path, peer.pid, server);
  return pinned;
}

}  // namespace dsh::os
