#include "base/os/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/os/file.h"
#include "base/text.h"

namespace dsh::os {
namespace {

constexpr size_t kept_stderr_bytes = 2000;

Result<std::vector<char*>> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& string : strings) {
    if (string.contains('\0')) return fail("INVALID_ARGS", "a command cannot hold a NUL character");
    pointers.push_back(const_cast<char*>(string.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

ExitStatus ExitStatus::from_wait_status(int status) {
  if (WIFEXITED(status)) return {WEXITSTATUS(status), ""};
  const char* name = sigabbrev_np(WTERMSIG(status));
  return {std::nullopt, name ? fmt::format("SIG{}", name) : fmt::format("signal {}", WTERMSIG(status))};
}

Result<Pid> spawn(const Program& program, const std::vector<int>& fds, const std::string& device) {
  if (program.argv.empty()) return fail("INVALID_ARGS", "there is no command to run");
  const std::vector<char*> argv = DSH_TRY(c_strings(program.argv));
  const std::vector<char*> env = DSH_TRY(c_strings(program.env));

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int target = 0; const int source : fds) {
    if (source < 0) posix_spawn_file_actions_addopen(&actions, target, device.c_str(), O_RDWR, 0);
    if (source >= 0) posix_spawn_file_actions_adddup2(&actions, source, target);
    ++target;
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, static_cast<int>(fds.size()));
  posix_spawn_file_actions_addchdir_np(&actions, program.cwd.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  Pid pid = 0;
  const int error = posix_spawnp(&pid, argv[0], &actions, &attributes, argv.data(), env.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error == 0) return pid;
  const bool cwd_at_fault = access((program.cwd + "/.").c_str(), X_OK) != 0;
  errno = error;
  return errno_error(cwd_at_fault ? "cannot enter " + program.cwd : "cannot run " + program.argv[0]);
}

std::vector<Pid> children_of(Pid parent) {
  std::vector<Pid> children;
  const std::string threads = fmt::format("/proc/{}/task", parent);
  for (const std::string& thread : list_directory(threads)) {
    const std::string listing = read_file(fmt::format("{}/{}/children", threads, thread), 64 << 20).value_or("");
    for (std::string_view rest = listing; !rest.empty();)
      children.push_back(std::stoi(std::string(text::take_until(rest, ' '))));
  }
  return children;
}

Result<std::unique_ptr<Child>> Child::start(const Program& program, const Fd& further) {
  Pipe in = DSH_TRY(make_pipe());
  Pipe out = DSH_TRY(make_pipe());
  Pipe err = DSH_TRY(make_pipe());
  std::vector fds{in.read.get(), out.write.get(), err.write.get()};
  if (further) fds.push_back(further.get());
  const Pid pid = DSH_TRY(spawn(program, fds));
  // Frees descriptors, so that opening the process's handle cannot run out of them.
  in.read.reset();
  return std::unique_ptr<Child>(new Child(pid, std::move(in.write), std::move(out.read), std::move(err.read)));
}

Child::Child(Pid pid, Fd stdin_pipe, Fd stdout_pipe, Fd stderr_pipe)
    : pid_(pid),
      handle_(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))),
      stdin_(std::move(stdin_pipe)),
      stdout_(std::move(stdout_pipe)),
      stderr_(std::move(stderr_pipe)),
      exit_watch_(handle_.get()),
      stderr_watch_(stderr_.get()) {
  stderr_.set_nonblocking();
  stderr_watch_.on_readable([this] { read_stderr(); });
  exit_watch_.on_readable([this] { reap(); });
}

void Child::read_stderr() {
  if (stderr_.read_available(stderr_text_) == Input::ended) stderr_watch_.on_readable(nullptr);
  stderr_text_ = text::tail(stderr_text_, kept_stderr_bytes);
}

void Child::reap() {
  int status = 0;
  if (waitpid(pid_, &status, WNOHANG) == 0) return;
  exit_watch_.on_readable(nullptr);
  read_stderr();
  status_ = ExitStatus::from_wait_status(status);
  exited_.notify();
}

std::string Child::stderr_tail() const { return std::string(text::trim(stderr_text_)); }

Task<ExitStatus> Child::end(Millis patience) {
  stdin_.reset();
  Timer overdue;
  overdue.set(patience, [this] {
    if (!status_) kill(-pid_, SIGKILL);
  });
  co_await exited_.until([this] { return status_.has_value(); });
  co_return status_.value_or(ExitStatus());
}

}  // namespace dsh::os
