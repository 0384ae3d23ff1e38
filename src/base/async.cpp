#include "base/async.h"

namespace dsh {

void Condition::notify() {
  for (const auto waiter : std::exchange(waiters_, {})) post([waiter] { waiter.resume(); });
}

Task<> Condition::until(std::function<bool()> holds, Stop stop) {
  struct Enlist : std::suspend_always {
    Condition* condition;
    void await_suspend(std::coroutine_handle<> waiter) const { condition->waiters_.push_back(waiter); }
  };
  if (holds()) co_return;
  const OnStop wake(stop, [this] { notify(); });
  do {
    if (stop.stop_requested()) co_await aborted();
    co_await Enlist{{}, this};
  } while (!holds());
}

struct TaskScope::Detached {
  struct promise_type {
    Detached get_return_object() { return {}; }
    std::suspend_never initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
};

TaskScope::Detached TaskScope::drive(Task<> task) {
  ++running_;
  const Result<> outcome = co_await attempt(std::move(task));
  if (!outcome && outcome.error().code != "ABORTED") {
    if (!on_failure_) invariant_failed(outcome.error().message.c_str(), __FILE_NAME__, __LINE__);
    on_failure_(outcome.error());
  }
  --running_;
  changed_.notify();
}

void TaskScope::spawn(Task<> task) { drive(std::move(task)); }

void TaskScope::spawn(std::move_only_function<Task<>()> start) {
  drive([](std::move_only_function<Task<>()> owned) -> Task<> { co_await owned(); }(std::move(start)));
}

Task<> TaskScope::join(Stop stop) {
  return changed_.until([this] { return running_ == 0; }, std::move(stop));
}

void Canceller::cancel_after(Millis limit) {
  timer_.set(limit, [this] { timed_out_ = source_.request_stop(); });
}

Task<> sleep_for(Millis delay, Stop stop) {
  Condition woken;
  Timer timer;
  timer.set(delay, [&] { woken.notify(); });
  co_await woken.until([&] { return !timer.pending(); }, std::move(stop));
}

}  // namespace dsh
