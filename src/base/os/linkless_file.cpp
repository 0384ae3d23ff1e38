#include "base/os/linkless_file.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/os/fd.h"

namespace dsh::os {

Result<std::string> read_linkless_file(const std::string& path, size_t max_bytes) {
  const open_how how{.flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, .resolve = RESOLVE_NO_SYMLINKS};
  const Fd fd(static_cast<int>(syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof how)));
  struct stat info{};
  if (!fd || fstat(fd.get(), &info) != 0) return errno_error(path);
  if (!S_ISREG(info.st_mode)) return fail("NOT_REGULAR_FILE", "{} is not a regular file", path);
  if (std::cmp_greater(info.st_size, max_bytes)) return fail("TOO_LARGE", "{} is over {} bytes", path, max_bytes);
  std::string bytes(static_cast<size_t>(info.st_size) + 1, '\0');
  if (read(fd.get(), bytes.data(), bytes.size()) != info.st_size) return fail("IO_ERROR", "{} changed size", path);
  bytes.pop_back();
  return bytes;
}

}  // namespace dsh::os
