#include "base/loop.h"

#include <array>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>

#include "base/async.h"
#include "base/loop_context.h"

namespace dsh {
namespace asio = boost::asio;
namespace {

constexpr size_t pool_threads = 4;

struct Loop {
  asio::io_context io{1};
  std::optional<asio::thread_pool> pool;  // Started on first use: many runs never need it.
};

thread_local Loop* current_loop = nullptr;

Loop& loop() {
  DSH_ASSERT(current_loop != nullptr);
  return *current_loop;
}

Task<> run_main(Task<> main, Result<>& outcome) {
  outcome = co_await attempt(std::move(main));
  loop().io.stop();
}

struct OnPool : std::suspend_always {
  std::move_only_function<Result<>()> work;
  Result<> outcome;

  void await_suspend(std::coroutine_handle<> waiter) {
    Loop& home = loop();
    if (!home.pool) home.pool.emplace(pool_threads);
    asio::post(*home.pool, [this, waiter, &home] {
      try {
        outcome = work();
      } catch (...) {
        outcome = Failed(current_exception_error());
      }
      asio::post(home.io, [waiter] { waiter.resume(); });
    });
  }
  Result<> await_resume() { return std::move(outcome); }
};

}  // namespace

Result<> run_loop(Task<> main) {
  Loop own;
  current_loop = &own;
  Result<> outcome;
  TaskScope scope;
  const auto keep_running = asio::make_work_guard(own.io);
  post([&] { scope.spawn(run_main(std::move(main), outcome)); });
  own.io.run();
  current_loop = nullptr;
  return outcome;
}

asio::io_context& loop_context() { return loop().io; }

void post(Callback callback) { asio::post(loop().io, std::move(callback)); }

Task<> blocking(std::move_only_function<Result<>()> work) {
  Result<> outcome = co_await OnPool{{}, std::move(work), {}};
  co_await std::move(outcome);
}

struct Timer::State {
  asio::steady_timer timer{loop().io};
  Callback callback;
};

Timer::Timer() = default;
Timer::~Timer() = default;

void Timer::set(Millis delay, Callback callback) {
  state_ = std::make_shared<State>();
  state_->callback = std::move(callback);
  state_->timer.expires_after(delay);
  state_->timer.async_wait([weak = std::weak_ptr(state_)](const boost::system::error_code&) {
    if (const auto state = weak.lock()) std::exchange(state->callback, nullptr)();
  });
}

void Timer::cancel() { state_.reset(); }
bool Timer::pending() const { return state_ && state_->callback; }

struct FdWatch::State : std::enable_shared_from_this<State> {
  using Descriptor = asio::posix::stream_descriptor;
  struct Direction {
    std::function<void()> callback;
    bool armed = false;
  };

  Descriptor descriptor{loop().io};
  std::array<Direction, 2> directions;

  Direction& direction(Descriptor::wait_type type) { return directions[type == Descriptor::wait_read ? 0 : 1]; }

  void arm(Descriptor::wait_type type) {
    Direction& wanted = direction(type);
    if (wanted.armed || !wanted.callback) return;
    wanted.armed = true;
    descriptor.async_wait(type, [self = shared_from_this(), type](const boost::system::error_code&) {
      Direction& fired = self->direction(type);
      fired.armed = false;
      if (const auto callback = fired.callback) callback();
      self->arm(type);
    });
  }

  void watch(Descriptor::wait_type type, std::function<void()> callback) {
    direction(type).callback = std::move(callback);
    arm(type);
  }
};

FdWatch::FdWatch(int fd) : state_(std::make_shared<State>()) { state_->descriptor.assign(fd); }

FdWatch::~FdWatch() {
  state_->directions = {};
  state_->descriptor.release();
}

void FdWatch::on_readable(std::function<void()> callback) {
  state_->watch(State::Descriptor::wait_read, std::move(callback));
}

void FdWatch::on_writable(std::function<void()> callback) {
  state_->watch(State::Descriptor::wait_write, std::move(callback));
}

}  // namespace dsh
