#include "base/os/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "base/os/confine.h"
#include "base/os/keeper.h"
#include "base/os/pty.h"

namespace dsh::os {
namespace {

constexpr size_t max_idle_keepers = 4;

}  // namespace

Supervised::Supervised(Supervisor& supervisor, Fd keeper, std::string unsent)
    : supervisor_(supervisor), keeper_(std::move(keeper)), unsent_(std::move(unsent)) {
  watch_.emplace(keeper_.get()).on_readable([this] { read_report(); });
  ++supervisor_.running_;
  write_unsent();
}

Supervised::~Supervised() { mark_gone(); }

void Supervised::mark_gone() {
  if (watch_) --supervisor_.running_;
  watch_.reset();
}

void Supervised::write_unsent() {
  if (watch_) write_when_ready(keeper_, *watch_, unsent_);
}

void Supervised::read_report() {
  if (keeper_.read_available(report_) == Input::ended) {
    mark_gone();
    keeper::kill_descendants(supervisor_.nursery_);  // The keeper is dead, so its orphans have come to us.
  } else if (report_.ends_with("\n\n")) {
    mark_gone();
    if (supervisor_.idle_keepers_.size() < max_idle_keepers) supervisor_.idle_keepers_.push_back(std::move(keeper_));
  }
  changed_.notify();
}

Task<ExitStatus> Supervised::exited() {
  co_await changed_.until([this] { return !watch_ || report_.contains('\n'); });
  const Result<keeper::Report> report = from_json_text<keeper::Report>(report_);
  if (!report)
    co_return fail("TOOL_OUTCOME_UNKNOWN",
                   "the command's supervisor was killed or could not start, so the command was ended");
  if (!report->error.code.empty()) co_return Failed(report->error);
  co_return ExitStatus::from_wait_status(report->wait_status);
}

Task<> Supervised::all_gone() {
  return changed_.until([this] { return !watch_; });
}

void Supervised::terminate() {
  unsent_ += '!';
  write_unsent();
}

Result<Supervisor> Supervisor::start(bool confined) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_DUMPABLE, 0);  // Closes /proc/PID/fd and ptrace to commands.
  std::ignore = signal(SIGPIPE, SIG_IGN);
  std::ignore = signal(SIGXFSZ, SIG_IGN);
  auto [requests, nursery_end] = DSH_TRY(make_socket_pair());
  const Pid nursery = fork();
  if (nursery < 0) return errno_error("fork");
  if (nursery == 0) {
    requests.reset();
    if (nursery_end.get() != 3) close(3);  // The server's side channel to its host.
    take_standard_streams();
    if (confined && !isolate_from_parent()) _exit(1);
    keeper::run_nursery(nursery_end);
  }
  return Supervisor(std::move(requests), nursery);
}

Result<Fd> Supervisor::take_keeper() {
  while (!idle_keepers_.empty()) {
    Fd idle = std::move(idle_keepers_.back());
    idle_keepers_.pop_back();
    if (pollfd hung_up{idle.get(), 0, 0}; poll(&hung_up, 1, 0) == 0) return idle;
  }
  auto [ours, theirs] = DSH_TRY(make_socket_pair());
  pollfd room{requests_.get(), POLLOUT, 0};
  poll(&room, 1, 5000);  // In a burst of commands, the nursery can fall behind.
  if (!send_fds(requests_, std::array{theirs.get()}, "+"))
    return fail("CHANNEL_CLOSED", "a command killed the process that starts commands");
  ours.set_nonblocking();
  return std::move(ours);
}

Result<std::unique_ptr<Supervised>> Supervisor::hand_over(const keeper::Job& job, std::span<const int> fds) {
  before_command();
  Fd keeper = DSH_TRY(take_keeper());
  std::string request = fmt::format("+{}\n", to_json_text(job));
  request.erase(0, DSH_TRY(send_fds(keeper, fds, request)));
  return std::unique_ptr<Supervised>(new Supervised(*this, std::move(keeper), std::move(request)));
}

Result<std::unique_ptr<Supervised>> Supervisor::run(const Program& program, Millis grace, bool channel) {
  Pipe output = DSH_TRY(make_pipe());
  Pipe errors;
  if (channel) {
    std::tie(errors.read, errors.write) = DSH_TRY(make_socket_pair());
  } else {
    errors = DSH_TRY(make_pipe());
  }
  auto command =
      DSH_TRY(hand_over({program, grace.count(), channel}, std::array{output.write.get(), errors.write.get()}));
  command->output = std::move(output.read);
  command->errors = std::move(errors.read);
  command->output.set_nonblocking();
  command->errors.set_nonblocking();
  return command;
}

Result<std::unique_ptr<Supervised>> Supervisor::run(const Program& program, Millis grace, const Pty& terminal) {
  return hand_over({program, grace.count(), false, terminal.path()}, std::array{terminal.device().get()});
}

void Supervisor::end_all() {
  requests_.reset();
  keeper::kill_descendants();
}

void write_when_ready(const Fd& fd, FdWatch& watch, std::string& unsent) {
  if (unsent.empty()) return;
  unsent.erase(0, fd.write_some(unsent).value_or(unsent.size()));
  watch.on_writable(unsent.empty() ? nullptr : std::function<void()>([&] { write_when_ready(fd, watch, unsent); }));
}

Pipe take_standard_streams() {
  Pipe streams{Fd(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)), Fd(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3))};
  const Fd null(open("/dev/null", O_RDWR | O_CLOEXEC));
  dup2(null.get(), STDIN_FILENO);
  dup2(null.get(), STDOUT_FILENO);
  return streams;
}

}  // namespace dsh::os
