#include "base/os/keeper.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/os/supervisor.h"
#include "base/os/system.h"
#include "base/text.h"

namespace dsh::os::keeper {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int64_t attached_grace_ms = 1000;

// A command's stray `pkill` must not end its own supervision.
void block_signals() {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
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
void kill_all(const std::function<void()>& reap, Pid spared = 0) {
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
  explicit Keeper(Fd control) : control_(std::move(control)) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    sigset_t child_exits;
    sigemptyset(&child_exits);
    sigaddset(&child_exits, SIGCHLD);
    child_exits_ = Fd(signalfd(-1, &child_exits, SFD_CLOEXEC | SFD_NONBLOCK));
  }

  void serve() {
    // A byte without pipes asked to terminate a command that had already ended.
    while (auto pipes = receive_fds(control_)) {
      if (!pipes->empty() && !keep(std::move(*pipes))) return;
    }
  }

  void keep_attached(const Job& job) {
    Pipe streams = take_standard_streams();
    const Result<Pid> started = spawn(job.program, {streams.read.get(), streams.write.get(), STDERR_FILENO});
    streams = {};
    if (started) {
      command_ = *started;
      wait_for_all(std::nullopt, [this] { return command_ == 0; });
      terminate(job);
    } else {
      unsent_ = to_json_text(Report{.error = started.error()}) + '\n';
    }
    send();
  }

 private:
  static Result<Pid> start(const Job& job, int output, int errors) {
    if (!job.terminal.empty()) return spawn(job.program, {-1, -1, -1}, job.terminal);
    return job.channel ? spawn(job.program, {-1, output, output, errors}) : spawn(job.program, {-1, output, errors});
  }

  // Returns whether it is rid of all that the command started.
  bool keep(std::vector<Fd> pipes) {
    std::string request;
    while (!request.contains('\n') && control_.read_available(request) != Input::ended) {
    }
    std::string_view after_job = request;
    Result<Job> job = from_json_text<Job>(text::take_line(after_job));
    if (!job) return false;
    job->program.env = overriding(inherited_, job->program.env);
    const Result<Pid> started = start(*job, pipes.front().get(), pipes.back().get());
    pipes.clear();
    if (started) {
      command_ = *started;
      if (!after_job.empty() || !wait_for_all(std::nullopt)) terminate(*job);
    } else {
      unsent_ = to_json_text(Report{.error = started.error()}) + '\n';
    }
    if (!reap()) return false;
    unsent_ += '\n';
    send();
    return true;
  }

  void send() { std::ignore = write_all(control_.get(), std::exchange(unsent_, ""), "keeper"); }

  // Returns whether no child is left.
  bool reap() {
    int status = 0;
    Pid ended = 0;
    while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
      if (ended != command_) continue;
      unsent_ += to_json_text(Report{.wait_status = status}) + '\n';
      command_ = 0;
    }
    return ended < 0;
  }

  // Returns false if the deadline passes first or, without a deadline, if termination is asked for.
  bool wait_for_all(std::optional<Clock::time_point> deadline, const std::function<bool()>& is_enough = nullptr) {
    const short from_server = deadline ? 0 : POLLIN;  // A hang-up is reported either way.
    std::array<pollfd, 2> events{{{child_exits_.get(), POLLIN, 0}, {control_.get(), from_server, 0}}};
    for (std::string discarded; !reap() && !(is_enough && is_enough()); discarded.clear()) {
      send();
      const auto left =
          deadline ? std::max(std::chrono::ceil<Millis>(*deadline - Clock::now()), Millis(0)) : Millis(-1);
      if (poll(events.data(), events.size(), static_cast<int>(left.count())) == 0 || events[1].revents != 0)
        return false;
      child_exits_.read_available(discarded);
    }
    return true;
  }

  // The grace period ends with the server: its host may be resumed at once, and must not find the command at work.
  void terminate(const Job& job) {
    if (!job.terminal.empty()) signal_descendants(SIGHUP);  // An interactive shell ignores SIGTERM.
    signal_descendants(SIGTERM);
    signal_descendants(SIGCONT);  // A stopped process cannot act on those.
    if (!wait_for_all(Clock::now() + Millis(job.grace_ms))) kill_all([this] { reap(); });
  }

  Fd control_;
  Fd child_exits_;
  std::vector<std::string> inherited_ = environment();
  Pid command_ = 0;
  std::string unsent_;
};

}  // namespace

void run_nursery(const Fd& requests) {
  block_signals();
  while (auto sockets = receive_fds(requests)) {
    reap_any();
    if (sockets->size() != 1 || fork() != 0) continue;
    close(requests.get());
    Keeper(std::move(sockets->front())).serve();
    break;
  }
  _exit(0);
}

void keep_attached(Fd owner, std::vector<std::string> argv) {
  block_signals();
  Keeper(std::move(owner)).keep_attached({{std::move(argv), environment(), "."}, attached_grace_ms});
}

void kill_descendants(Pid spared) { kill_all(reap_any, spared); }

}  // namespace dsh::os::keeper
