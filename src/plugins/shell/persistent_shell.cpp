#include "plugins/shell/persistent_shell.h"

#include <charconv>

namespace dsh {
namespace {

constexpr size_t max_status_bytes = 32;

}  // namespace

PersistentShell::PersistentShell(Subprocess& subprocess, const Dialect& dialect, ProcessSpec spec,
                                 std::function<Capture()> blank)
    : subprocess_(subprocess), spec_(std::move(spec)), blank_(std::move(blank)), output_(blank_()) {
  spec_.argv = dialect.argv_for_script(dialect.loop);
  spec_.timeout.reset();
  spec_.on_output = std::bind_front(&PersistentShell::on_output, this);
  spec_.stop = ending_.token();
  spec_.channel = &channel_;
  if (!dialect.prelude.empty()) channel_.opening = std::string(dialect.prelude) + '\0';
}

Task<> PersistentShell::keep_running() {
  exit_ = co_await attempt(subprocess_.run(spec_));
  changed_.notify();
}

void PersistentShell::on_output(OutputStream stream, std::string_view bytes) {
  if (stream == OutputStream::err) {
    status_line_ += bytes.substr(0, max_status_bytes - status_line_.size());
    changed_.notify();
    return;
  }
  output_.add(bytes);
  if (watcher_) watcher_(stream, bytes);
}

Task<std::optional<ShellResult>> PersistentShell::run(std::string command, Millis timeout, OutputSink on_output,
                                                      Stop stop) {
  if (has_ended()) co_return std::nullopt;
  std::string framed = fmt::format("{:10}{}", command.size(), command);
  status_line_.clear();
  watcher_ = std::move(on_output);
  const Finally unwatch([this] { watcher_ = nullptr; });
  if (process_.size() == 0) {
    channel_.opening += framed;
    process_.spawn(keep_running());
  } else if (!channel_.send || !co_await channel_.send(std::move(framed))) {
    co_return std::nullopt;
  }

  Canceller limit(stop);
  limit.cancel_after(timeout);
  const bool answered =
      (co_await attempt(changed_.until([this] { return has_ended() || status_line_.contains('\n'); }, limit.token())))
          .has_value();
  ShellResult result{.timeout_ms = timeout.count()};
  if (!answered) {
    result.exit = {.timed_out = limit.timed_out(), .aborted = !limit.timed_out()};
    co_await end();
  } else if (exit_) {
    result.exit = co_await *exit_;
  } else {
    std::from_chars(status_line_.data(), status_line_.data() + status_line_.size(), result.exit.exit_code.emplace(1));
  }
  result.out = std::exchange(output_, blank_()).finish();
  co_return result;
}

Task<> PersistentShell::end() {
  ending_.cancel();
  return process_.join();
}

}  // namespace dsh
