#include "base/os/pty.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/os/file.h"

namespace dsh::os {
namespace {

constexpr std::array waits_for_descriptors{
    SYS_pselect6, SYS_ppoll, SYS_epoll_pwait,
#ifdef SYS_select
    SYS_select,   SYS_poll,  SYS_epoll_wait,
#endif
};

enum class Activity : uint8_t { running, reading_terminal, polling, other };

Activity activity_of(const std::string& thread, const std::string& terminal) {
  // Either `running`, or the number of the system call and its arguments.
  const std::string call = read_file(thread + "/syscall", 4096).value_or("-1");
  if (call.starts_with("running")) return Activity::running;
  char* arguments = nullptr;
  const long number = std::strtol(call.c_str(), &arguments, 10);
  if (std::ranges::count(waits_for_descriptors, number) > 0) return Activity::polling;
  if (number != SYS_read || arguments == call.c_str()) return Activity::other;
  const Result<std::string> source = real_path(fmt::format("{}/fd/{}", thread, std::strtol(arguments, nullptr, 16)));
  return source == terminal || source == "/dev/tty" ? Activity::reading_terminal : Activity::other;
}

}  // namespace

Result<Pty> Pty::open(int rows, int columns) {
  Pty pty;
  pty.master_ = Fd(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK));
  std::array<char, 64> path{};
  if (!pty.master_ || unlockpt(pty.master_.get()) != 0 || ptsname_r(pty.master_.get(), path.data(), path.size()) != 0)
    return errno_error("/dev/ptmx");
  pty.path_ = path.data();
  pty.device_ = Fd(::open(path.data(), O_RDWR | O_NOCTTY | O_CLOEXEC));
  if (!pty.device_) return errno_error(pty.path_);

  const winsize size{.ws_row = static_cast<uint16_t>(rows), .ws_col = static_cast<uint16_t>(columns)};
  ioctl(pty.master_.get(), TIOCSWINSZ, &size);
  termios modes{};
  tcgetattr(pty.device_.get(), &modes);
  modes.c_iflag |= IUTF8;
  tcsetattr(pty.device_.get(), TCSANOW, &modes);
  return pty;
}

bool Pty::awaits_input() const {
  // Polling also makes the kernel pass on what it still holds of the typed text.
  if (pollfd unread{device_.get(), POLLIN, 0}; poll(&unread, 1, 0) != 0) return false;
  termios modes{};
  const Pid foreground = tcgetpgrp(master_.get());
  if (foreground <= 0 || tcgetattr(master_.get(), &modes) != 0) return false;
  // A line editor or a full-screen program takes single keys, and waits for them in select or poll.
  const bool takes_keys = (modes.c_lflag & ICANON) == 0;

  bool waiting = false;
  std::vector<Pid> session{tcgetsid(master_.get())};
  for (size_t next = 0; next < session.size(); ++next) {
    const Pid process = session[next];
    std::ranges::copy(children_of(process), std::back_inserter(session));
    if (getpgid(process) != foreground) continue;
    const std::string threads = fmt::format("/proc/{}/task", process);
    for (const std::string& thread : list_directory(threads)) {
      const Activity activity = activity_of(join_path(threads, thread), path_);
      if (activity == Activity::running) return false;
      waiting = waiting || activity == Activity::reading_terminal || (takes_keys && activity == Activity::polling);
    }
  }
  return waiting;
}

Result<Pid> Pty::signal_foreground(std::string_view name) const {
  const Pid foreground = tcgetpgrp(master_.get());
  if (foreground <= 1) return fail("NOT_FOUND", "no program is in the terminal's foreground");
  for (int number = 1; number < NSIG; ++number) {
    if (const char* known = sigabbrev_np(number); !known || name != fmt::format("SIG{}", known)) continue;
    if (kill(-foreground, number) != 0) return errno_error(name);
    return foreground;
  }
  return fail("INVALID_ARGS", "there is no signal {}", name);
}

}  // namespace dsh::os
