// Task<T>: a lazy coroutine that ends with a T or an Error. Tasks run on the event-loop thread.
//
//   T value = co_await task;                     // A failure ends this task too, with that error.
//   T value = co_await result;                   // The same, for a plain Result<T>.
//   Result<T> result = co_await attempt(task);   // Handle the failure here.
//   co_return fail("CODE", "why");               // In a Task<>, write `co_await fail(...)`.
//
// An exception that leaves a task becomes an INTERNAL error.
#pragma once

#include <coroutine>
#include <optional>
#include <type_traits>
#include <utility>

#include "base/error.h"

namespace dsh {
namespace detail {

struct PromiseBase {
  std::coroutine_handle<> waiter;
  PromiseBase* heir = nullptr;  // The waiter's promise, if a failure ends the waiter too.
  std::optional<Error> error;

  // Frames that a failure passes through are never resumed; the Task that owns each destroys it.
  std::coroutine_handle<> finish() noexcept {
    PromiseBase* last = this;
    for (; last->error && last->heir; last = last->heir) last->heir->error = std::move(last->error);
    return last->waiter;
  }

  struct Finish : std::suspend_always {
    template <class Promise>
    std::coroutine_handle<> await_suspend(std::coroutine_handle<Promise> self) noexcept {
      return self.promise().finish();
    }
  };

  std::suspend_always initial_suspend() noexcept { return {}; }
  Finish final_suspend() noexcept { return {}; }
  void unhandled_exception() { error = current_exception_error(); }
};

template <class T>
struct Promise : PromiseBase {
  std::optional<T> value;

  void return_value(T result) { value.emplace(std::move(result)); }
  void return_value(Failed failed) { error = std::move(failed.error()); }
  T take() { return std::move(*value); }
};

template <>
struct Promise<void> : PromiseBase {
  void return_void() {}
  void take() {}
};

template <class T>
struct Unwrap {
  Result<T> result;

  bool await_ready() const noexcept { return result.has_value(); }
  template <class Promise>
  std::coroutine_handle<> await_suspend(std::coroutine_handle<Promise> self) noexcept {
    self.promise().error = std::move(result.error());
    return self.promise().finish();
  }
  T await_resume() { return *std::move(result); }
};

}  // namespace detail

template <class T = void>
class [[nodiscard]] Task {
 public:
  struct promise_type : detail::Promise<T> {
    Task get_return_object() { return Task(std::coroutine_handle<promise_type>::from_promise(*this)); }
  };

  Task(Task&& other) noexcept : frame_(std::exchange(other.frame_, {})) {}
  Task& operator=(Task&&) = delete;
  ~Task() {
    if (frame_) frame_.destroy();
  }

  bool await_ready() const noexcept { return false; }
  template <class Promise>
  std::coroutine_handle<> await_suspend(std::coroutine_handle<Promise> waiter) noexcept {
    frame_.promise().heir = &waiter.promise();
    return start(waiter);
  }
  T await_resume() { return frame_.promise().take(); }

 private:
  template <class>
  friend struct Attempt;

  explicit Task(std::coroutine_handle<promise_type> frame) : frame_(frame) {}

  std::coroutine_handle<> start(std::coroutine_handle<> waiter) {
    frame_.promise().waiter = waiter;
    return frame_;
  }

  std::coroutine_handle<promise_type> frame_;
};

template <class T>
struct [[nodiscard]] Attempt {
  Task<T> task;

  bool await_ready() const noexcept { return false; }
  std::coroutine_handle<> await_suspend(std::coroutine_handle<> waiter) noexcept { return task.start(waiter); }
  Result<T> await_resume() {
    auto& promise = task.frame_.promise();
    if (promise.error) return Failed(std::move(*promise.error));
    if constexpr (std::is_void_v<T>) {
      return {};
    } else {
      return promise.take();
    }
  }
};

template <class T>
Attempt<T> attempt(Task<T> task) {
  return {std::move(task)};
}

template <class T>
detail::Unwrap<T> operator co_await(Result<T> result) {
  return {std::move(result)};
}

inline detail::Unwrap<void> operator co_await(Failed failed) { return {std::move(failed)}; }

// A task whose outcome is already known.
template <class T>
Task<T> ready(T value) {
  co_return std::move(value);
}

}  // namespace dsh
