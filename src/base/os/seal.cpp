#include "base/os/seal.h"

#include <seccomp.h>

#include <cerrno>
#include <memory>

#include "base/os/fd.h"

namespace dsh::os {

Result<> seal_self() {
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(seccomp_init(SCMP_ACT_ERRNO(EPERM)), seccomp_release);
  if (!filter) return fail("IO_ERROR", "seccomp: cannot create a filter");
  int error = 0;
  for (const int call :
       {SCMP_SYS(read), SCMP_SYS(write), SCMP_SYS(close), SCMP_SYS(poll), SCMP_SYS(ppoll), SCMP_SYS(epoll_ctl),
        SCMP_SYS(epoll_wait), SCMP_SYS(epoll_pwait), SCMP_SYS(timerfd_settime), SCMP_SYS(clock_gettime), SCMP_SYS(brk),
        SCMP_SYS(mmap), SCMP_SYS(mremap), SCMP_SYS(munmap), SCMP_SYS(mprotect), SCMP_SYS(madvise), SCMP_SYS(futex),
        SCMP_SYS(sigaltstack), SCMP_SYS(exit_group)}) {
    if (error == 0) error = seccomp_rule_add(filter.get(), SCMP_ACT_ALLOW, call, 0);
  }
#if __has_feature(undefined_behavior_sanitizer)
  // UBSan finds out whether memory is readable by writing it to a pipe.
  if (error == 0) error = seccomp_rule_add(filter.get(), SCMP_ACT_ALLOW, SCMP_SYS(pipe2), 0);
#endif
  if (error == 0) error = seccomp_load(filter.get());
  errno = -error;
  return error == 0 ? Result<>() : errno_error("seccomp");
}

}  // namespace dsh::os
