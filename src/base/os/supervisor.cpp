#include "base/os/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "base/describe.h"
#include "base/os/confine.h"
#include "base/os/file.h"
#include "base/os/system.h"
#include "base/text.h"

namespace dsh::os {
namespace {

using Clock = std::chrono::steady_clock;

// On a keeper's socket, the server sends one Job line, and shuts its side to ask for termination. The keeper sends
// one Report line, and an empty line when nothing is left.
struct Job {
  Program program;
  int64_t grace_ms = 0;

  void describe(Fields& fields) {
    program.describe(fields);
    fields.required("graceMs", grace_ms);
  }
};

struct Report {
  int wait_status = 0;
  Error error;

  void describe(Fields& fields) {
    fields.sparse("status", wait_status);
    fields.sparse("code", error.code);
    fields.sparse("message", error.message);
  }
};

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

// Sends `signal` to all descendants of this process but `spared` and its own. Returns whether there were any.
bool signal_descendants(int signal, Pid spared = 0) {
  std::vector<Pid> tree = children_of(getpid());
  std::erase(tree, spared);
  for (size_t next = 0; next < tree.size(); ++next) {
    std::ranges::copy(children_of(tree[next]), std::back_inserter(tree));
    kill(tree[next], signal);
  }
  return !tree.empty();
}

// Repeats, because a process may fork between being listed and being killed. Bounded, because a process that has
// become another user's, or is stuck in the kernel, cannot be killed.
void kill_descendants(const std::function<void()>& reap, Pid spared = 0) {
  for (const auto limit = Clock::now() + std::chrono::seconds(2);
       signal_descendants(SIGKILL, spared) && Clock::now() < limit;) {
    usleep(100);
    reap();
  }
}

void reap_any() {
  while (waitpid(-1, nullptr, WNOHANG) > 0) {
  }
}

class Keeper {
 public:
  Keeper() {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    sigset_t child_exits;
    sigemptyset(&child_exits);
    sigaddset(&child_exits, SIGCHLD);
    child_exits_ = Fd(signalfd(-1, &child_exits, SFD_CLOEXEC | SFD_NONBLOCK));
  }

  void keep(std::vector<Fd> fds, Fd busy_signal) {
    control_ = std::move(fds[0]);
    const Result<Job> job = read_job();
    const Result<Pid> started = job ? spawn(job->program, {-1, fds[1].get(), fds[2].get()}) : Failed(job.error());
    fds.clear();
    busy_signal.reset();
    if (started) {
      command_ = *started;
      if (!wait_for_all(std::nullopt)) terminate(Millis(job->grace_ms));
    } else {
      send({.error = started.error()});
    }
    std::ignore = write_all(control_.get(), "\n", "keeper");
  }

 private:
  Result<Job> read_job() {
    std::string line;
    while (!line.ends_with('\n') && control_.read_available(line) != Input::ended) {
    }
    Job job = DSH_TRY(from_json_text<Job>(line));
    job.program.env = overriding(environment(), job.program.env);
    return job;
  }

  void send(const Report& report) { std::ignore = write_all(control_.get(), to_json_text(report) + '\n', "keeper"); }

  // Returns whether no child is left.
  bool reap() {
    int status = 0;
    Pid ended = 0;
    while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
      if (ended == command_) send({.wait_status = status});
    }
    return ended < 0;
  }

  // Returns false if the deadline passes first or, without a deadline, if termination is asked for.
  bool wait_for_all(std::optional<Clock::time_point> deadline) {
    std::array<pollfd, 2> events{{{child_exits_.get(), POLLIN, 0}, {deadline ? -1 : control_.get(), POLLIN, 0}}};
    for (std::string discarded; !reap(); discarded.clear()) {
      const auto left =
          deadline ? std::max(std::chrono::ceil<Millis>(*deadline - Clock::now()), Millis(0)) : Millis(-1);
      if (poll(events.data(), events.size(), static_cast<int>(left.count())) == 0 || events[1].revents != 0)
        return false;
      child_exits_.read_available(discarded);
    }
    return true;
  }

  void terminate(Millis grace) {
    // With the server gone, its host may be resumed at once, and must not find the command still at work.
    pollfd server{control_.get(), 0, 0};
    if (poll(&server, 1, 0) == 0) {
      signal_descendants(SIGTERM);
      if (wait_for_all(Clock::now() + grace)) return;
    }
    kill_descendants([this] { reap(); });
  }

  Fd child_exits_;
  Fd control_;
  Pid command_ = 0;
};

[[noreturn]] void run_nursery(const Fd& jobs, bool confined) {
  if (confined && !isolate_from_parent()) _exit(1);
  // A command's stray `pkill` must not end its own supervision.
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  for (pollfd server{jobs.get(), 0, 0}; poll(&server, 1, 0) == 0; reap_any()) {
    Result<Pipe> busy = make_pipe();
    const Pid pid = busy ? fork() : -1;
    if (pid < 0) {
      usleep(10'000);  // Out of processes or descriptors, until some command ends.
    } else if (pid == 0) {
      Keeper keeper;
      std::vector<Fd> fds = receive_fds(jobs);
      close(jobs.get());
      if (fds.size() == 3) keeper.keep(std::move(fds), std::move(busy->write));
      _exit(0);
    } else {
      busy->write.reset();
      std::string nothing;
      busy->read.read_available(nothing);
    }
  }
  _exit(0);
}

}  // namespace

Supervised::Supervised(Fd control, Fd output_pipe, Fd errors_pipe, std::string request,
                       std::function<void()> on_keeper_lost)
    : output(std::move(output_pipe)),
      errors(std::move(errors_pipe)),
      control_(std::move(control)),
      watch_(control_.get()),
      request_(std::move(request)),
      on_keeper_lost_(std::move(on_keeper_lost)) {
  for (const Fd* fd : {&control_, &output, &errors}) fd->set_nonblocking();
  write_request();
  watch_.on_readable([this] { read_report(); });
}

void Supervised::write_request() {
  request_.erase(0, control_.write_some(request_).value_or(request_.size()));
  watch_.on_writable(request_.empty() ? nullptr : std::function<void()>([this] { write_request(); }));
}

void Supervised::read_report() {
  if (control_.read_available(report_) == Input::ended) {
    watch_.on_readable(nullptr);
    if (!report_.ends_with("\n\n")) on_keeper_lost_();
    gone_ = true;
  }
  changed_.notify();
}

Task<ExitStatus> Supervised::exited() {
  co_await changed_.until([this] { return gone_ || report_.contains('\n'); });
  const Result<Report> report = from_json_text<Report>(report_);
  if (!report) co_return ExitStatus::from_wait_status(SIGKILL);  // It was killed along with its keeper.
  if (!report->error.code.empty()) co_return Failed(report->error);
  co_return ExitStatus::from_wait_status(report->wait_status);
}

Task<> Supervised::all_gone() {
  return changed_.until([this] { return gone_; });
}

void Supervised::terminate() { shutdown(control_.get(), SHUT_WR); }

Result<Supervisor> Supervisor::start(bool confined) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_DUMPABLE, 0);  // Closes /proc/PID/fd and ptrace to commands.
  std::ignore = signal(SIGPIPE, SIG_IGN);
  std::ignore = signal(SIGXFSZ, SIG_IGN);
  auto [jobs, nursery_end] = DSH_TRY(make_socket_pair(SocketKind::packets));
  const Pid nursery = fork();
  if (nursery < 0) return errno_error("fork");
  if (nursery == 0) {
    jobs.reset();
    take_standard_streams();
    run_nursery(nursery_end, confined);
  }
  return Supervisor(std::move(jobs), nursery);
}

Result<std::unique_ptr<Supervised>> Supervisor::run(const Program& program, Millis grace) const {
  Job job{program, grace.count()};
  auto [control, keeper_end] = DSH_TRY(make_socket_pair(SocketKind::stream));
  Pipe output = DSH_TRY(make_pipe());
  Pipe errors = DSH_TRY(make_pipe());
  if (!send_fds(jobs_, std::array{keeper_end.get(), output.write.get(), errors.write.get()})) {
    return fail("CHANNEL_CLOSED", "a command killed the process that starts commands");
  }
  return std::make_unique<Supervised>(std::move(control), std::move(output.read), std::move(errors.read),
                                      to_json_text(job) + '\n',
                                      [nursery = nursery_] { kill_descendants(reap_any, nursery); });
}

void Supervisor::end_all() {
  jobs_.reset();
  kill_descendants(reap_any);
}

Pipe take_standard_streams() {
  Pipe streams{Fd(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)), Fd(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3))};
  const Fd null(open("/dev/null", O_RDWR | O_CLOEXEC));
  dup2(null.get(), STDIN_FILENO);
  dup2(null.get(), STDOUT_FILENO);
  return streams;
}

}  // namespace dsh::os
