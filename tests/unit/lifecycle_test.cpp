#include "support.h"

namespace dsh::test {
namespace {

struct Clock {
  static constexpr std::string_view key = "clock";
  std::string name;
};

Plugin clock_named(const std::string& name, Trace& trace) {
  return plugin({}, [name, &trace](Context& ctx) -> Task<> {
    ctx.defer([name, &trace] { trace.push_back(name + " goes"); });
    ctx.provide<Clock>(name);
    co_return;
  });
}

Plugin clock_user(Trace& trace) {
  return plugin({"clock"}, [&trace](Context& ctx) -> Task<> {
    const Clock& clock = *ctx.find<Clock>();
    trace.push_back("uses " + clock.name);
    ctx.defer_async([&] -> Task<> {
      co_await next_pass();
      trace.push_back("leaves " + clock.name);
    });
    co_return;
  });
}

TEST(Lifecycle, APluginFollowsItsServiceAndUnloadsBeforeIt) {
  Trace trace;
  run_kernel([&](Kernel& kernel) -> Task<> {
    const auto user = kernel.root().mount(clock_user(trace), {"user"});
    EXPECT_EQ(user->state(), FiberState::pending);
    EXPECT_THAT(user->missing_services(), ElementsAre("clock"));
    const auto first = kernel.root().mount(clock_named("first", trace), {"first"});
    EXPECT_EQ(user->state(), FiberState::active);
    co_await first->dispose();
    EXPECT_EQ(user->state(), FiberState::pending);
    kernel.root().mount(clock_named("second", trace), {"second"});
  });
  EXPECT_THAT(trace,
              ElementsAre("uses first", "leaves first", "first goes", "uses second", "leaves second", "second goes"));
}

TEST(Lifecycle, ASecondProviderFailsAndIsUndone) {
  Trace trace;
  run_kernel([&](Kernel& kernel) -> Task<> {
    kernel.root().mount(clock_named("first", trace), {"first"});
    const auto second = kernel.root().mount(clock_named("second", trace), {"second"});
    co_await kernel.settle();
    EXPECT_EQ(second->state(), FiberState::failed);
    EXPECT_EQ(second->error().value_or(Error()).code, "DUPLICATE_SERVICE");
    EXPECT_THAT(trace, ElementsAre("second goes"));
    EXPECT_EQ(kernel.root().find<Clock>()->name, "first");
  });
}

TEST(Lifecycle, WorkEndsFirstAndThenEffectsAreUndoneNewestFirst) {
  Trace trace;
  run_kernel([&](Kernel& kernel) -> Task<> {
    const auto apply = [&](Context& ctx) -> Task<> {
      ctx.defer([&] { trace.emplace_back("oldest"); });
      ctx.defer([&] { trace.emplace_back("early"); }).undo();
      ctx.defer_async([&] -> Task<> {
        co_await next_pass();
        trace.emplace_back("awaited");
        co_await fail("BROKEN", "a failed undo stops no other");
      });
      ctx.spawn([&] -> Task<> {
        std::ignore = co_await attempt(sleep_for(Millis(60'000), ctx.stop()));
        trace.emplace_back("work");
      });
      ctx.defer([&] { trace.emplace_back("newest"); });
      co_return;
    };
    co_await kernel.root().mount(plugin({}, apply), {"plugin"})->dispose();
  });
  EXPECT_THAT(trace, ElementsAre("early", "work", "newest", "awaited", "oldest"));
}

TEST(Lifecycle, AFailedLoadLeavesNothingAndServesNobody) {
  Trace trace;
  run_kernel([&](Kernel& kernel) -> Task<> {
    kernel.root().mount(clock_user(trace), {"user"});
    const auto apply = [&](Context& ctx) -> Task<> {
      ctx.provide<Clock>("broken");
      ctx.defer([&] { trace.emplace_back("undone"); });
      co_await next_pass();
      throw std::runtime_error("no");
    };
    const auto broken = kernel.root().mount(plugin({}, apply), {"broken"});
    co_await kernel.settle();
    EXPECT_EQ(broken->state(), FiberState::failed);
    EXPECT_EQ(kernel.root().find<Clock>(), nullptr);
  });
  EXPECT_THAT(trace, ElementsAre("undone"));
}

TEST(Lifecycle, ALoadIsCancelledWhenItsServiceLeaves) {
  Trace trace;
  run_kernel([&](Kernel& kernel) -> Task<> {
    const auto clock = kernel.root().mount(clock_named("clock", trace), {"clock"});
    const auto slow = kernel.root().mount(
        plugin({"clock"}, [](Context& ctx) { return sleep_for(Millis(60'000), ctx.stop()); }), {"slow"});
    EXPECT_EQ(slow->state(), FiberState::loading);
    co_await clock->dispose();
    EXPECT_EQ(slow->state(), FiberState::pending);
  });
}

TEST(Lifecycle, IsolatedServicesAreSharedByRealmAlone) {
  Trace trace;
  run_kernel([&](Kernel& kernel) -> Task<> {
    Context& root = kernel.root();
    root.mount(clock_named("global", trace), {});
    root.mount(clock_named("shared", trace), {.isolate = {{"clock", "lab"}}});
    Context& group = root.mount({}, {.isolate = {{"clock", ""}}})->context();
    group.mount(clock_named("private", trace), {});

    group.mount(clock_user(trace), {});
    root.mount(clock_user(trace), {.isolate = {{"clock", "lab"}}});
    root.mount(clock_user(trace), {});
    EXPECT_EQ(root.mount(clock_user(trace), {.isolate = {{"clock", ""}}})->state(), FiberState::pending);
    EXPECT_THAT(trace, ElementsAre("uses private", "uses shared", "uses global"));
    co_return;
  });
}

}  // namespace
}  // namespace dsh::test
