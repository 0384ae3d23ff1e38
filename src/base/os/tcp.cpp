#include "base/os/tcp.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>
#include <charconv>

#include "base/os/file.h"
#include "base/text.h"

namespace dsh::os {
namespace {

constexpr size_t max_table_bytes = 64 << 20;
constexpr Millis accept_retry_delay{100};

enum class Readiness : uint8_t { reading, writing };

Task<> until_ready(FdWatch& watch, Readiness readiness, Stop stop) {
  const auto set = readiness == Readiness::reading ? &FdWatch::on_readable : &FdWatch::on_writable;
  bool is_ready = false;
  Condition changed;
  (watch.*set)([&] {
    is_ready = true;
    (watch.*set)(nullptr);
    changed.notify();
  });
  const Finally unwatch([&] { (watch.*set)(nullptr); });
  co_await changed.until([&] { return is_ready; }, std::move(stop));
}

void turn_on(const Fd& socket, int level, int option) {
  const int on = 1;
  setsockopt(socket.get(), level, option, &on, sizeof on);
}

sockaddr_in loopback_v4(int port) {
  return {.sin_family = AF_INET, .sin_port = htons(static_cast<uint16_t>(port)), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

struct Side {
  explicit Side(Fd own) : socket(std::move(own)), watch(socket.get()) {
    socket.set_nonblocking();
    turn_on(socket, IPPROTO_TCP, TCP_NODELAY);
  }

  Fd socket;
  FdWatch watch;
};

// It waits before each read, so that one fast connection cannot starve the loop.
Task<> pump(Side& from, Side& to, std::string bytes, Stop stop) {
  do {
    for (size_t sent = 0; sent < bytes.size();) {
      sent += co_await to.socket.write_some(std::string_view(bytes).substr(sent));
      if (sent < bytes.size()) co_await until_ready(to.watch, Readiness::writing, stop);
    }
    std::string().swap(bytes);
    co_await until_ready(from.watch, Readiness::reading, stop);
  } while (from.socket.read_available(bytes) != Input::ended);
  shutdown(to.socket.get(), SHUT_WR);
}

// The rows of a table in /proc/net, each cut into `columns` words and a rest.
std::vector<std::vector<std::string>> read_table(const std::string& name, size_t columns) {
  const std::string table = read_file("/proc/net/" + name, max_table_bytes).value_or("");
  std::vector<std::vector<std::string>> rows;
  for (std::string_view rest = table; !rest.empty();) {
    std::string_view line = text::take_line(rest);
    std::vector<std::string>& words = rows.emplace_back();
    while (words.size() < columns) words.emplace_back(text::take_until(line = text::trim(line), ' '));
    words.emplace_back(line);
  }
  return rows;
}

}  // namespace

Result<Fd> make_tcp_socket(IpVersion version) {
  Fd made(socket(version == IpVersion::v4 ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!made) return errno_error("socket");
  return made;
}

Result<int> listen_on_loopback(const Fd& socket, int port) {
  sockaddr_in address = loopback_v4(port);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  turn_on(socket, SOL_SOCKET, SO_REUSEADDR);
  if (bind(socket.get(), generic, size) != 0 || listen(socket.get(), SOMAXCONN) != 0 ||
      getsockname(socket.get(), generic, &size) != 0)
    return errno_error(fmt::format("port {}", port));
  socket.set_nonblocking();
  return ntohs(address.sin_port);
}

Task<Fd> accept_connection(const Fd& listener, Stop stop) {
  for (FdWatch watch(listener.get());;) {
    co_await until_ready(watch, Readiness::reading, stop);
    if (Fd accepted(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)); accepted)
      co_return accepted;
    if (errno != EAGAIN) co_await sleep_for(accept_retry_delay, stop);  // Most likely out of descriptors.
  }
}

Task<> connect_to_loopback(const Fd& socket, IpVersion version, int port, Stop stop) {
  const sockaddr_in v4 = loopback_v4(port);
  const sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = v4.sin_port, .sin6_addr = in6addr_loopback};
  socket.set_nonblocking();
  const int begun = version == IpVersion::v4 ? connect(socket.get(), reinterpret_cast<const sockaddr*>(&v4), sizeof v4)
                                             : connect(socket.get(), reinterpret_cast<const sockaddr*>(&v6), sizeof v6);
  int error = begun == 0 ? 0 : errno;
  if (error == EINPROGRESS) {
    FdWatch watch(socket.get());
    co_await until_ready(watch, Readiness::writing, std::move(stop));
    socklen_t size = sizeof error;
    getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  }
  errno = error;
  if (error != 0) co_await errno_error(fmt::format("port {}", port));
}

Task<bool> receive(const Fd& socket, std::string& bytes, Stop stop) {
  FdWatch watch(socket.get());
  co_await until_ready(watch, Readiness::reading, std::move(stop));
  co_return socket.read_available(bytes) != Input::ended;
}

Task<> until_hung_up(const Fd& socket, Stop stop) {
  FdWatch watch(socket.get());
  co_await until_ready(watch, Readiness::reading, stop);
  if (socket.buffered_bytes() > 0) co_await Condition().until([] { return false; }, stop);
}

Task<> relay(Fd first, std::string to_first, Fd second, std::string to_second, Stop stop) {
  Side one(std::move(first));
  Side other(std::move(second));
  Canceller both(stop);
  TaskScope pumps([&](const Error& /*reset*/) { both.cancel(); });
  pumps.spawn(pump(one, other, std::move(to_second), both.token()));
  pumps.spawn(pump(other, one, std::move(to_first), both.token()));
  co_await pumps.join();
}

std::vector<int> listening_ports() {
  std::vector<int> ports;
  for (const char* table : {"tcp", "tcp6"}) {
    for (const auto& words : read_table(table, 4)) {
      const std::string_view port = std::string_view(words[1]).substr(words[1].find(':') + 1);
      if (words[3] == "0A") std::from_chars(port.begin(), port.end(), ports.emplace_back(), 16);
    }
  }
  return ports;
}

std::vector<std::string> bound_socket_paths() {
  std::vector<std::string> paths;
  for (auto& words : read_table("unix", 7)) {
    if (words.back().starts_with('/')) paths.push_back(std::move(words.back()));
  }
  return paths;
}

}  // namespace dsh::os
