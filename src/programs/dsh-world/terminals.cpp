#include "programs/dsh-world/terminals.h"

#include "base/os/pty.h"
#include "programs/dsh-world/screen.h"

namespace dsh::world {
namespace {

using Clock = std::chrono::steady_clock;

// A program that has asked the terminal something falls silent until that is drawn and answered.
constexpr Millis draw_delay{20};
constexpr size_t max_unsent_bytes = 2 << 20;
constexpr int max_reads_at_once = 64;

}  // namespace

class Terminals::Terminal {
 public:
  Terminal(os::Pty pty, std::unique_ptr<os::Supervised> process, ScreenSize size)
      : pty_(std::move(pty)),
        process_(std::move(process)),
        watch_(pty_.master().get()),
        screen_(size, [this](std::string_view bytes) { send(bytes); }) {
    watch_.on_readable([this] { take_output(); });
  }

  // What the program leaves running ends with it.
  Task<> watch_process() {
    const Result<os::ExitStatus> status = co_await attempt(process_->exited());
    co_await close();
    take_output();
    if (!status) screen_.add(status.error().message);
    exit_ = status ? ProcessExit{status->code, status->signal} : ProcessExit{.exit_code = 127};
  }

  Task<> close() {
    process_->terminate();
    return process_->all_gone();
  }

  Result<> type(std::string_view text, bool submit) {
    if (unsent_.size() + text.size() >= max_unsent_bytes)
      return fail("INVALID_ARGS", "the terminal's program has yet to read earlier input, or this is too long");
    take_output();
    screen_.type(text, submit);
    last_activity_ = Clock::now();
    return {};
  }

  ProbeTerminal::Reply probe() {
    // In this order: a program that is waiting has printed all that it will, which may hold a query to answer.
    bool waits = !exit_ && unsent_.empty() && pty_.awaits_input() && !take_output();
    if (waits) {
      const size_t before = sent_bytes_;
      screen_.draw();
      waits = sent_bytes_ == before;
    }
    return {waits, std::chrono::floor<Millis>(Clock::now() - last_activity_).count(), exit_};
  }

  ScreenText read(const ReadTerminal& request) { return screen_.read(request); }

  Result<os::Pid> signal(std::string_view name) {
    last_activity_ = Clock::now();
    return pty_.signal_foreground(name);
  }

 private:
  void send(std::string_view bytes) {
    if (unsent_.size() < max_unsent_bytes) unsent_ += bytes;
    sent_bytes_ += bytes.size();
    os::write_when_ready(pty_.master(), watch_, unsent_);
  }

  // Returns whether there was any.
  bool take_output() {
    std::string bytes;
    for (int reads = 0; reads < max_reads_at_once; ++reads) {
      const os::Input input = pty_.master().read_available(bytes);
      if (input == os::Input::ended) watch_.on_readable(nullptr);
      if (input != os::Input::received) break;
    }
    if (bytes.empty()) return false;
    screen_.add(bytes);
    last_activity_ = Clock::now();
    draw_timer_.set(draw_delay, [this] { screen_.draw(); });
    return true;
  }

  os::Pty pty_;
  std::unique_ptr<os::Supervised> process_;
  FdWatch watch_;
  Screen screen_;
  Timer draw_timer_;
  std::string unsent_;
  size_t sent_bytes_ = 0;
  Clock::time_point last_activity_ = Clock::now();
  std::optional<ProcessExit> exit_;
};

Terminals::Terminals(RpcPeer& peer, os::Supervisor& supervisor) : supervisor_(supervisor) {
  peer.serve<OpenTerminal>([this](OpenTerminal request, const std::string&) { return open(std::move(request)); });
  peer.serve<TypeInTerminal>([this](TypeInTerminal request, std::string text) -> RpcPeer::Replied<TypeInTerminal> {
    co_await (co_await find(request.id))->type(text, request.submit);
    co_return WithBytes<Nothing>();
  });
  peer.serve<ProbeTerminal>([this](ProbeTerminal request, std::string) -> RpcPeer::Replied<ProbeTerminal> {
    co_return {(co_await find(request.id))->probe(), {}};
  });
  peer.serve<ReadTerminal>([this](ReadTerminal request, std::string) -> RpcPeer::Replied<ReadTerminal> {
    co_return {(co_await find(request.id))->read(request), {}};
  });
  peer.serve<SignalTerminal>([this](SignalTerminal request, std::string) -> RpcPeer::Replied<SignalTerminal> {
    co_return {co_await (co_await find(request.id))->signal(request.signal), {}};
  });
  peer.serve<CloseTerminal>([this](CloseTerminal request, std::string) -> RpcPeer::Replied<CloseTerminal> {
    if (const auto taken = terminals_.extract(request.id)) co_await taken.mapped()->close();
    co_return WithBytes<Nothing>();
  });
}

RpcPeer::Replied<OpenTerminal> Terminals::open(OpenTerminal request) {
  Result<os::Pty> pty = os::Pty::open(request.size.rows, request.size.columns);
  if (!pty) {
    co_return fail("NO_BACKEND",
                   "no terminal can be opened here ({}); under Landlock alone, only danger-full-access has them",
                   pty.error().message);
  }
  auto process = co_await supervisor_.run(request.program, Millis(request.grace_ms), *pty);
  const auto terminal = std::make_shared<Terminal>(std::move(*pty), std::move(process), request.size);
  terminals_[request.id] = terminal;
  watchers_.spawn([terminal] { return terminal->watch_process(); });
  co_return WithBytes<Nothing>();
}

Result<std::shared_ptr<Terminals::Terminal>> Terminals::find(int64_t id) const {
  const auto found = terminals_.find(id);
  if (found == terminals_.end()) return fail("NO_SESSION", "the terminal has been closed");
  return found->second;
}

}  // namespace dsh::world
