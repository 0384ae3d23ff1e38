// Waiting, cancelling and owning tasks. Cancellation is a std::stop_token; a cancelled wait fails with ABORTED.
// Request a stop only on the event-loop thread.
#pragma once

#include <optional>
#include <stop_token>
#include <vector>

#include "base/loop.h"

namespace dsh {

using Stop = std::stop_token;
using OnStop = std::stop_callback<Callback>;

// A condition variable for tasks. Waiters resume on a later pass of the loop, never inside `notify`.
class Condition {
 public:
  Condition() = default;
  Condition(const Condition&) = delete;
  Condition& operator=(const Condition&) = delete;

  void notify();
  Task<> until(std::function<bool()> holds, Stop stop = {});

 private:
  std::vector<std::coroutine_handle<>> waiters_;
};

// Owns background tasks. Join it before destroying it.
class TaskScope {
 public:
  // `on_failure` receives each failure but ABORTED. Without it, tasks must not fail.
  explicit TaskScope(std::function<void(const Error&)> on_failure = nullptr) : on_failure_(std::move(on_failure)) {}
  ~TaskScope() { DSH_ASSERT(running_ == 0); }

  // The task starts at once and runs to its first suspension.
  void spawn(Task<> task);
  // Keeps the closure, and so its captures, alive until its task ends.
  void spawn(std::move_only_function<Task<>()> start);

  Task<> join(Stop stop = {});
  size_t size() const { return running_; }

 private:
  struct Detached;
  Detached drive(Task<> task);

  std::function<void(const Error&)> on_failure_;
  size_t running_ = 0;
  Condition changed_;
};

// Stops when its parent does, when asked, or when a time limit passes.
class Canceller {
 public:
  explicit Canceller(const Stop& parent = {}) : link_(parent, [this] { cancel(); }) {}

  Stop token() const { return source_.get_token(); }
  void cancel() { source_.request_stop(); }
  void cancel_after(Millis limit);
  void clear_limit() { timer_.cancel(); }
  bool timed_out() const { return timed_out_; }

 private:
  std::stop_source source_;
  OnStop link_;
  Timer timer_;
  bool timed_out_ = false;
};

Task<> sleep_for(Millis delay, Stop stop = {});

// Runs `undo` on leaving a scope, also when a failure ends the task.
template <class Undo>
class [[nodiscard]] Finally {
 public:
  explicit Finally(Undo undo) : undo_(std::move(undo)) {}
  Finally(const Finally&) = delete;
  Finally& operator=(const Finally&) = delete;
  ~Finally() { undo_(); }

 private:
  Undo undo_;
};

}  // namespace dsh
