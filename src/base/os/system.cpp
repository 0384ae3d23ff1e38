#include "base/os/system.h"

#include <fcntl.h>
#include <fmt/compile.h>
#include <poll.h>
#include <pwd.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <boost/uuid/random_generator.hpp>
#include <boost/uuid/uuid_io.hpp>
#include <csignal>
#include <ctime>
#include <filesystem>

#include "base/os/file.h"

namespace dsh::os {
namespace {

constexpr unsigned shutdown_seconds = 5;
constexpr std::array stop_signals{SIGINT, SIGTERM, SIGHUP};

volatile std::sig_atomic_t first_signal = 0;
volatile std::sig_atomic_t wakeup_fd = -1;

// The deadline lives here, not on the loop, so that it holds while the loop is blocked on a full pipe.
void on_signal(int number) {
  if (first_signal != 0) _exit(128 + first_signal);
  first_signal = number;
  alarm(shutdown_seconds);
  eventfd_write(wakeup_fd, 1);
}

void handle(int number, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(number, &action, nullptr);
}

}  // namespace

std::optional<std::string> env(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (!value || *value == '\0') return {};
  return value;
}

std::vector<std::string> environment() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry; ++entry) entries.emplace_back(*entry);
  return entries;
}

std::vector<std::string> overriding(std::vector<std::string> entries, const std::vector<std::string>& overrides) {
  for (const std::string& entry : overrides) {
    const std::string_view prefix = std::string_view(entry).substr(0, entry.find('=') + 1);
    std::erase_if(entries, [&](const std::string& old) { return old.starts_with(prefix); });
    entries.push_back(entry);
  }
  return entries;
}

std::string user_home() {
  if (auto home = env("HOME")) return std::move(*home);
  const passwd* account = getpwuid(getuid());
  return account ? account->pw_dir : "";
}

std::string expand_home(std::string_view path) {
  return path == "~" || path.starts_with("~/") ? user_home().append(path.substr(1)) : std::string(path);
}

std::string temporary_directory() { return env("TMPDIR").value_or("/tmp"); }

Result<std::string> current_directory() {
  std::error_code error;
  const std::filesystem::path path = std::filesystem::current_path(error);
  if (error) return fail("NOT_FOUND", "the current directory is unusable: {}", error.message());
  return path.string();
}

Result<std::string> own_executable() { return real_path("/proc/self/exe"); }

int64_t now_ms() {
  return std::chrono::duration_cast<Millis>(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string local_time(int64_t epoch_ms) {
  const time_t seconds = epoch_ms / 1000;
  tm parts{};
  localtime_r(&seconds, &parts);
  return fmt::format(FMT_COMPILE("{}-{:02}-{:02} {:02}:{:02}"), parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday,
                     parts.tm_hour, parts.tm_min);
}

std::string random_uuid() { return to_string(boost::uuids::random_generator()()); }

void claim_standard_streams() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

Result<> write_stdout(std::string_view bytes) { return write_all(STDOUT_FILENO, bytes, "standard output"); }
void write_stderr(std::string_view bytes) { std::ignore = write_all(STDERR_FILENO, bytes, "standard error"); }
bool stdin_is_terminal() { return isatty(STDIN_FILENO) != 0; }
bool stdout_is_terminal() { return isatty(STDOUT_FILENO) != 0; }

Task<std::string> read_stdin(size_t max_bytes, Stop stop) {
  // Watching it on the loop would make it non-blocking for every process that shares it.
  std::string bytes;
  co_await blocking([&] -> Result<> {
    const Fd input(dup(STDIN_FILENO));
    for (pollfd readable{input.get(), POLLIN, 0}; input && !stop.stop_requested();) {
      if (poll(&readable, 1, 50) > 0 && input.read_available(bytes) == Input::ended) return {};
      if (bytes.size() > max_bytes) return fail("TOO_LARGE", "standard input holds more than {} bytes", max_bytes);
    }
    return input ? aborted() : Result<>();
  });
  co_return bytes;
}

Interrupts::Interrupts() : wakeup_(eventfd(0, EFD_CLOEXEC)), watch_(wakeup_.get()) {
  wakeup_fd = wakeup_.get();
  for (const int number : stop_signals) {
    struct sigaction inherited{};
    sigaction(number, nullptr, &inherited);
    if (number != SIGHUP || inherited.sa_handler != SIG_IGN) handle(number, on_signal);  // As nohup asks.
  }
  handle(SIGALRM, on_signal);
  handle(SIGPIPE, SIG_IGN);
  handle(SIGXFSZ, SIG_IGN);
  handle(SIGCHLD, SIG_DFL);
  watch_.on_readable([this] {
    watch_.on_readable(nullptr);
    source_.request_stop();
  });
}

Interrupts::~Interrupts() { wakeup_fd = -1; }

std::optional<int> Interrupts::exit_code() const {
  if (first_signal == 0) return {};
  return 128 + first_signal;
}

}  // namespace dsh::os
