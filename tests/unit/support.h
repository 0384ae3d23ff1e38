#pragma once

#include <gmock/gmock.h>

#include "kernel/events.h"
#include "kernel/fiber.h"

namespace dsh::test {

using testing::ElementsAre;
using testing::IsEmpty;
using Trace = std::vector<std::string>;

inline void run(Task<> task) {
  const Result<> outcome = run_loop(std::move(task));
  EXPECT_TRUE(outcome) << outcome.error().code << ": " << outcome.error().message;
}

inline Task<> with_kernel(std::function<Task<>(Kernel&)> body) {
  Kernel kernel;
  const Result<> outcome = co_await attempt(body(kernel));
  co_await kernel.shutdown();
  EXPECT_EQ(kernel.slots_in_use(), 0U);
  co_await outcome;
}

inline void run_kernel(std::function<Task<>(Kernel&)> body) { run(with_kernel(std::move(body))); }

inline Plugin plugin(std::vector<std::string> inject, std::function<Task<>(Context&)> apply) {
  return {.inject = std::move(inject),
          .apply = [apply = std::move(apply)](Context& ctx, const AnyValue&, std::span<void* const>) {
            return apply(ctx);
          }};
}

inline Task<> next_pass() { return sleep_for(Millis(0)); }

template <class T>
std::string code_of(const Result<T>& result) {
  return result ? "ok" : result.error().code;
}

}  // namespace dsh::test
