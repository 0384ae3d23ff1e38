// An owned file descriptor. Errors carry the codes of `errno_error`.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"

namespace dsh::os {

// The current errno as NOT_FOUND, NOT_DIRECTORY, PERMISSION_DENIED, READ_ONLY, ALREADY_EXISTS, DISK_FULL or IO_ERROR.
[[nodiscard]] Failed errno_error(std::string_view subject);

enum class Input : uint8_t { received, none_yet, ended };

class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept;
  ~Fd() { reset(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  void reset();
  // The caller now closes it.
  int release() { return std::exchange(fd_, -1); }
  void set_nonblocking() const;

  // Appends what one read gives. A failed read counts as the end.
  Input read_available(std::string& out) const;
  // How much a pipe holds now.
  size_t buffered_bytes() const;
  // Writes what fits without blocking, which may be nothing.
  Result<size_t> write_some(std::string_view bytes) const;

 private:
  int fd_ = -1;
};

// Blocks until all is written.
Result<> write_all(int fd, std::string_view bytes, std::string_view name);

struct Pipe {
  Fd read;
  Fd write;
};
Result<Pipe> make_pipe();

Result<std::pair<Fd, Fd>> make_socket_pair();

// The descriptors travel with the first of `bytes`. Returns how many of those were sent.
Result<size_t> send_fds(const Fd& socket, std::span<const int> fds, std::string_view bytes);
// Blocks for one byte, and returns the descriptors that came with it. Nothing once the other side has closed.
std::optional<std::vector<Fd>> receive_fds(const Fd& socket);

}  // namespace dsh::os
