#include "kernel/registry.h"
#include "support.h"

namespace dsh::test {
namespace {

template <class M>
struct Ping : Nothing {
  static constexpr std::string_view name = "ping";
  using Mode = M;
};
using Fall = Ping<Waterfall<std::string>>;

ListenerOf<Fall> wrapping(const std::string& name) {
  return [name](Fall&, Next<std::string> next) -> Task<std::string> {
    co_await next_pass();
    co_return fmt::format("{}({})", name, co_await next());
  };
}

Task<std::string> fall(const Scope& scope) {
  Fall event;
  co_return co_await waterfall(scope, event, [] { return ready(std::string("last")); });
}

auto noting(Trace& trace, const std::string& name, bool fails = false) {
  return [&trace, name, fails](const auto&) -> Task<> {
    trace.push_back(name + " starts");
    co_await next_pass();
    trace.push_back(name + " ends");
    if (fails) co_await fail("BROKEN", "{}", name);
  };
}

TEST(Events, EmitOutlastsAThrowingListenerAndSkipsARemovedOne) {
  run_kernel([](Kernel& kernel) -> Task<> {
    Trace trace;
    Effect removed;
    Context& root = kernel.root();
    root.on<Ping<Emit>>([&](const auto&) {
      removed.undo();
      throw std::runtime_error("no");
    });
    removed = root.on<Ping<Emit>>([&](const auto&) { trace.emplace_back("removed"); });
    root.on<Ping<Emit>>([&](const auto&) { trace.emplace_back("last"); });
    root.on<Ping<Emit>>([&](const auto&) { trace.emplace_back("prepended"); }, {.prepend = true});
    emit(root.scope(), Ping<Emit>());
    EXPECT_THAT(trace, ElementsAre("prepended", "last"));
    co_return;
  });
}

TEST(Events, AWaterfallNestsAndCanBeCutShort) {
  run_kernel([](Kernel& kernel) -> Task<> {
    Context& root = kernel.root();
    root.on<Fall>(wrapping("a"));
    root.on<Fall>(wrapping("b"));
    root.on<Fall>(wrapping("first"), {.prepend = true});
    EXPECT_EQ(co_await fall(root.scope()), "first(a(b(last)))");
    root.on<Fall>([](Fall&, const Next<std::string>&) { return ready(std::string("short")); });
    EXPECT_EQ(co_await fall(root.scope()), "first(a(b(short)))");
  });
}

TEST(Events, ParallelOverlapsAndGathersFailures) {
  run_kernel([](Kernel& kernel) -> Task<> {
    Trace trace;
    for (const char* name : {"a", "b"}) kernel.root().on<Ping<Parallel>>(noting(trace, name, true));
    const Result<> outcome = co_await attempt(parallel(kernel.root().scope(), Ping<Parallel>()));
    EXPECT_THAT(trace, ElementsAre("a starts", "b starts", "a ends", "b ends"));
    EXPECT_EQ(outcome.error().message, "a; b");
  });
}

TEST(Events, SerialWaitsForEachAndStopsAtAFailure) {
  run_kernel([](Kernel& kernel) -> Task<> {
    Trace trace;
    for (const std::string name : {"a", "b", "c"}) kernel.root().on<Ping<Serial>>(noting(trace, name, name == "b"));
    EXPECT_EQ(code_of(co_await attempt(serial(kernel.root().scope(), Ping<Serial>()))), "BROKEN");
    EXPECT_THAT(trace, ElementsAre("a starts", "a ends", "b starts", "b ends"));
  });
}

TEST(Events, BailTakesTheFirstAnswer) {
  run_kernel([](Kernel& kernel) -> Task<> {
    using Ask = Ping<Bail<int>>;
    EXPECT_EQ(co_await bail(kernel.root().scope(), Ask()), std::nullopt);
    for (const std::optional<int> answer : {std::optional<int>(), {2}, {3}})
      kernel.root().on<Ask>([answer](const Ask&) { return ready(answer); });
    EXPECT_EQ(co_await bail(kernel.root().scope(), Ask()), 2);
  });
}

TEST(Events, AScopeHearsItsOwnAndItsDescendants) {
  run_kernel([](Kernel& kernel) -> Task<> {
    Context& preset = kernel.root().open_scope("preset")->context();
    Context& agent = preset.open_scope("agent")->context();
    const Context& sibling = preset.open_scope("sibling")->context();
    kernel.root().on<Fall>(wrapping("root"));
    agent.on<Fall>(wrapping("agent"));
    preset.on<Fall>(wrapping("preset"), {.prepend = true});
    EXPECT_EQ(co_await fall(agent.scope()), "preset(root(agent(last)))");
    EXPECT_EQ(co_await fall(sibling.scope()), "preset(root(last))");
    EXPECT_EQ(co_await fall(kernel.root().scope()), "root(last)");
  });
}

TEST(Events, AnUnloadWaitsForItsRunningListenerAndTakesNoNewCall) {
  run_kernel([](Kernel& kernel) -> Task<> {
    Trace trace;
    const auto fiber = kernel.root().mount({}, {});
    fiber->context().defer([&] { trace.emplace_back("unloaded"); });
    fiber->context().on<Ping<Serial>>(noting(trace, "listener"));
    const Ping<Serial> event;
    TaskScope tasks;
    tasks.spawn(serial(kernel.root().scope(), event));
    tasks.spawn(fiber->dispose());
    tasks.spawn(serial(kernel.root().scope(), event));
    co_await tasks.join();
    EXPECT_THAT(trace, ElementsAre("listener starts", "listener ends", "unloaded"));
  });
}

TEST(Registry, NearerEntriesShadowAndScopesRestrict) {
  Registry<std::string> registry("thing");
  const auto seen_from = [&](const Context& ctx) {
    Trace values;
    for (const auto& [name, entry] : registry.visible(ctx.scope())) values.push_back(entry->value);
    return values;
  };
  run_kernel([&](Kernel& kernel) -> Task<> {
    Context& root = kernel.root();
    const auto fiber = root.open_scope("agent");
    Context& agent = fiber->context();
    for (const char* name : {"a", "b", "c"}) co_await registry.add(root, name, name);
    EXPECT_EQ(code_of(registry.add(root, "a", "again")), "DUPLICATE_NAME");
    co_await registry.add(agent, "a", "own a");
    Effect restriction = registry.restrict(agent, [](std::string_view name) { return name == "c"; });
    EXPECT_THAT(seen_from(agent), ElementsAre("own a", "c"));
    EXPECT_THAT(seen_from(agent.open_scope("child")->context()), ElementsAre("own a", "c"));
    EXPECT_THAT(seen_from(root), ElementsAre("a", "b", "c"));
    restriction.undo();
    EXPECT_THAT(seen_from(agent), ElementsAre("own a", "b", "c"));
  });
  EXPECT_TRUE(registry.empty());
}

}  // namespace
}  // namespace dsh::test
