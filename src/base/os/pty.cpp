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

constexpr uint64_t most_watched = 1024;

enum class Activity : uint8_t { running, reading_terminal, polling_terminal, other };

struct SystemCall {
  long number = -1;
  uint64_t first = 0;
  uint64_t second = 0;
};

template <class Element>
std::vector<Element> peek(const std::string& thread, uint64_t address, uint64_t count) {
  std::vector<Element> elements(count);
  const Fd memory(::open((thread + "/mem").c_str(), O_RDONLY | O_CLOEXEC));
  if (pread(memory.get(), elements.data(), count * sizeof(Element), static_cast<off_t>(address)) <= 0) elements.clear();
  return elements;
}

// The descriptors on which a thread in poll, select or epoll waits for input. Runtimes such as .NET always have one.
std::vector<long> watched_by(const std::string& thread, const SystemCall& call) {
  std::vector<long> watched;
  switch (call.number) {
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_ppoll:
      for (const pollfd& entry : peek<pollfd>(thread, call.first, std::min(call.second, most_watched))) {
        if ((entry.events & POLLIN) != 0) watched.push_back(entry.fd);
      }
      break;
#ifdef SYS_select
    case SYS_select:
#endif
    case SYS_pselect6: {
      const uint64_t count = std::min(call.first, most_watched);
      const auto words = peek<uint64_t>(thread, call.second, (count + 63) / 64);
      for (uint64_t fd = 0; fd < count && !words.empty(); ++fd) {
        if ((words[fd / 64] >> (fd % 64) & 1U) != 0) watched.push_back(static_cast<long>(fd));
      }
      break;
    }
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait: {
      const std::string info = read_file(fmt::format("{}/fdinfo/{}", thread, call.first), 1 << 17).value_or("");
      for (size_t at = info.find("tfd:"); at != std::string::npos; at = info.find("tfd:", at + 1))
        watched.push_back(std::strtol(&info[at + 4], nullptr, 10));
      break;
    }
    default: break;
  }
  return watched;
}

Activity activity_of(const std::string& thread, const std::string& terminal) {
  // Either `running`, or the number of the system call and its arguments.
  const std::string line = read_file(thread + "/syscall", 4096).value_or("-1");
  if (line.starts_with("running")) return Activity::running;
  char* rest = nullptr;
  const SystemCall call{std::strtol(line.c_str(), &rest, 10), std::strtoull(rest, &rest, 16),
                        std::strtoull(rest, &rest, 16)};
  const auto is_terminal = [&](auto fd) {
    const Result<std::string> source = real_path(fmt::format("{}/fd/{}", thread, fd));
    return source == terminal || source == "/dev/tty";
  };
  if (call.number == SYS_read && !line.empty())
    return is_terminal(call.first) ? Activity::reading_terminal : Activity::other;
  return std::ranges::any_of(watched_by(thread, call), is_terminal) ? Activity::polling_terminal : Activity::other;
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
      waiting =
          waiting || activity == Activity::reading_terminal || (takes_keys && activity == Activity::polling_terminal);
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
