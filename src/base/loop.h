// The event loop of the calling thread. All plugin state lives on it, so plugins need no locks.
#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "base/task.h"

namespace dsh {

using Millis = std::chrono::milliseconds;
using Callback = std::move_only_function<void()>;

// Runs a loop on this thread until `main` ends.
Result<> run_loop(Task<> main);

// Calls `callback` on a later pass of the loop.
void post(Callback callback);

// A pending call that is dropped when the timer is set again, cancelled or destroyed.
class Timer {
 public:
  Timer();
  ~Timer();

  void set(Millis delay, Callback callback);
  void cancel();
  bool pending() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Reports a descriptor's readiness for as long as a callback is set. Destroy it before closing the descriptor.
// A callback may change or destroy its own watch.
class FdWatch {
 public:
  explicit FdWatch(int fd);
  ~FdWatch();

  void on_readable(std::function<void()> callback);
  void on_writable(std::function<void()> callback);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Runs `work` on a pool thread. It must own its inputs, or borrow them from the task that awaits it.
Task<> blocking(std::move_only_function<Result<>()> work);

}  // namespace dsh
