// Loads and unloads random plugins in random order, while events are being dispatched.
#include <random>

#include "kernel/registry.h"
#include "support.h"

namespace dsh::test {
namespace {

constexpr unsigned service_count = 5;

struct Knock : Nothing {
  static constexpr std::string_view name = "knock";
  using Mode = Parallel;
};

class Churn {
 public:
  Churn(Kernel& kernel, unsigned seed) : kernel_(kernel), random_(seed) {}

  Task<> run() {
    for (int step = 0; step < 60; ++step) {
      if (chance(2)) mount(kernel_.root(), 0);
      if (chance(3) && !fibers_.empty()) actions_.spawn(fibers_[random_() % fibers_.size()]->dispose());
      if (chance(3)) actions_.spawn(parallel(kernel_.root().scope(), knock_));
      if (chance(2)) co_await next_pass();
      if (chance(15)) co_await check_settled();
    }
    for (const auto& fiber : std::vector(fibers_)) actions_.spawn(fiber->dispose());
    co_await check_settled();

    EXPECT_EQ(open_effects_, 0);
    EXPECT_EQ(kernel_.slots_in_use(), 0U);
    EXPECT_EQ(kernel_.root().scope().events_heard(), 0U);
    EXPECT_TRUE(registry_.empty());
    for (const auto& fiber : fibers_) {
      EXPECT_EQ(fiber->state(), FiberState::disposed);
      EXPECT_EQ(fiber.use_count(), 1);
    }
  }

  int loads = 0;

 private:
  // A service is a pointer to its provider's state.
  struct State {
    bool alive = true;
    std::vector<int> effects;
  };

  bool chance(unsigned one_in) { return random_() % one_in == 0; }
  std::string some_service() { return fmt::format("service-{}", random_() % service_count); }

  void mount(Context& parent, int depth) {
    Plugin plugin;
    while (chance(2)) plugin.inject.push_back(some_service());
    plugin.apply = [this, depth](Context& ctx, const AnyValue&, std::span<void* const> services) {
      return apply(ctx, services, depth);
    };
    Mount where{.label = "random", .own_scope = chance(5)};
    if (chance(5)) where.isolate[some_service()] = chance(2) ? "" : "realm";
    auto fiber = parent.mount(std::move(plugin), std::move(where));
    fibers_.push_back(std::move(fiber));
  }

  void add_effect(Context& ctx, State& state, std::span<void* const> services) {
    const int serial = ++serial_;
    ++open_effects_;
    state.effects.push_back(serial);
    auto undo = [this, &state, serial, used = std::vector(services.begin(), services.end())] {
      for (const void* service : used) EXPECT_TRUE(static_cast<const State*>(service)->alive);
      EXPECT_EQ(state.effects.back(), serial);
      state.effects.pop_back();
      --open_effects_;
    };
    if (chance(2)) {
      ctx.defer(undo);
      return;
    }
    ctx.defer_async([undo] -> Task<> {
      co_await next_pass();
      undo();
    });
  }

  Task<> apply(Context& ctx, std::span<void* const> services, int depth) {
    ++loads;
    State& state = states_.emplace_back();
    ctx.defer([&state] { state.alive = false; });
    for (int round = 0; round < 3; ++round) {
      add_effect(ctx, state, services);
      if (chance(4)) ctx.publish(some_service(), &state);
      if (chance(4)) co_await registry_.add(ctx, std::to_string(++serial_), 0);
      if (chance(4)) ctx.spawn([&ctx] { return sleep_for(Millis(600'000), ctx.stop()); });
      if (chance(3)) {
        ctx.on<Knock>([&state](const Knock&) -> Task<> {
          co_await next_pass();
          EXPECT_TRUE(state.alive);
        });
      }
      if (depth < 2 && chance(8)) mount(ctx, depth + 1);
      if (chance(3)) co_await next_pass();
      if (chance(30)) co_await fail("BROKEN", "on purpose");
    }
  }

  Task<> check_settled() {
    co_await actions_.join();
    co_await kernel_.settle();
    for (const auto& fiber : fibers_) {
      if (fiber->state() == FiberState::active) EXPECT_THAT(fiber->missing_services(), IsEmpty());
      if (fiber->state() == FiberState::pending) EXPECT_THAT(fiber->missing_services(), testing::Not(IsEmpty()));
    }
  }

  Kernel& kernel_;
  std::mt19937 random_;
  Registry<int> registry_{"entry"};
  std::list<State> states_;
  std::vector<std::shared_ptr<Fiber>> fibers_;
  Knock knock_;
  TaskScope actions_;
  int serial_ = 0;
  int open_effects_ = 0;
};

TEST(KernelProperty, RandomLoadsAndUnloadsLeaveNothingBehind) {
  int loads = 0;
  for (unsigned seed = 1; seed <= 500 && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    run_kernel([&](Kernel& kernel) -> Task<> {
      Churn churn(kernel, seed);
      co_await churn.run();
      loads += churn.loads;
    });
  }
  EXPECT_GT(loads, 5000);
}

}  // namespace
}  // namespace dsh::test
