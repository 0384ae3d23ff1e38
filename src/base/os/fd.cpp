#include "base/os/fd.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>

namespace dsh::os {
namespace {

constexpr size_t max_passed_fds = 4;

std::string_view code_of(int number) {
  switch (number) {
    case ENOENT: return "NOT_FOUND";
    case ENOTDIR: return "NOT_DIRECTORY";
    case EACCES:
    case EPERM: return "PERMISSION_DENIED";
    case EROFS: return "READ_ONLY";
    case EEXIST: return "ALREADY_EXISTS";
    case ENOSPC:
    case EDQUOT:
    case EFBIG: return "DISK_FULL";
    default: return "IO_ERROR";
  }
}

// One byte of data, with room for descriptors beside it.
struct FdMessage {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(max_passed_fds * sizeof(int))> control{};
  msghdr header{.msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

}  // namespace

Failed errno_error(std::string_view subject) {
  const int number = errno;
  return fail(code_of(number), "{}: {}", subject, std::generic_category().message(number));
}

Fd& Fd::operator=(Fd&& other) noexcept {
  reset();
  fd_ = std::exchange(other.fd_, -1);
  return *this;
}

void Fd::reset() {
  if (fd_ >= 0) close(std::exchange(fd_, -1));
}

void Fd::set_nonblocking() const { fcntl(fd_, F_SETFL, fcntl(fd_, F_GETFL) | O_NONBLOCK); }

Input Fd::read_available(std::string& out) const {
  std::array<char, 64 << 10> buffer;
  const ssize_t count = TEMP_FAILURE_RETRY(read(fd_, buffer.data(), buffer.size()));
  if (count <= 0) return count < 0 && errno == EAGAIN ? Input::none_yet : Input::ended;
  out.append(buffer.data(), static_cast<size_t>(count));
  return Input::received;
}

size_t Fd::buffered_bytes() const {
  int count = 0;
  ioctl(fd_, FIONREAD, &count);
  return static_cast<size_t>(count);
}

Result<size_t> Fd::write_some(std::string_view bytes) const {
  const ssize_t count = TEMP_FAILURE_RETRY(write(fd_, bytes.data(), bytes.size()));
  if (count >= 0) return static_cast<size_t>(count);
  return errno == EAGAIN ? Result<size_t>(0) : errno_error("write");
}

Result<> write_all(int fd, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (count >= 0) {
      bytes.remove_prefix(static_cast<size_t>(count));
    } else if (errno == EAGAIN) {
      pollfd writable{fd, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else {
      return errno_error(name);
    }
  }
  return {};
}

Result<Pipe> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return errno_error("pipe");
  return Pipe{Fd(ends[0]), Fd(ends[1])};
}

Result<std::pair<Fd, Fd>> make_socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return errno_error("socketpair");
  return std::pair(Fd(ends[0]), Fd(ends[1]));
}

Result<size_t> send_fds(const Fd& socket, std::span<const int> fds, std::string_view bytes) {
  DSH_ASSERT(fds.size() <= max_passed_fds);
  FdMessage message;
  message.data = {const_cast<char*>(bytes.data()), bytes.size()};
  message.header.msg_controllen = CMSG_SPACE(fds.size_bytes());
  cmsghdr* control = CMSG_FIRSTHDR(&message.header);
  *control = {.cmsg_len = CMSG_LEN(fds.size_bytes()), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(CMSG_DATA(control), fds.data(), fds.size_bytes());
  const ssize_t count = TEMP_FAILURE_RETRY(sendmsg(socket.get(), &message.header, MSG_NOSIGNAL | MSG_DONTWAIT));
  if (count < 0) return errno_error("sendmsg");
  return static_cast<size_t>(count);
}

std::optional<std::vector<Fd>> receive_fds(const Fd& socket) {
  FdMessage message;
  std::vector<Fd> fds;
  if (TEMP_FAILURE_RETRY(recvmsg(socket.get(), &message.header, MSG_CMSG_CLOEXEC)) <= 0) return {};
  if (const cmsghdr* control = CMSG_FIRSTHDR(&message.header)) {
    for (size_t at = 0; CMSG_LEN(at) < control->cmsg_len; at += sizeof(int)) {
      int fd = -1;
      std::memcpy(&fd, CMSG_DATA(control) + at, sizeof(int));
      fds.emplace_back(fd);
    }
  }
  return fds;
}

}  // namespace dsh::os
