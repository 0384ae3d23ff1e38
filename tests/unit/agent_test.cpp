#include "plugins/agent/events.h"
#include "plugins/tools/events.h"
#include "stage.h"
#include "support.h"

namespace dsh::test {
namespace {

using Body = std::function<Task<Nothing>(const Nothing&, ToolCall&)>;

Result<Effect> add_tool(Stage& stage, Context& ctx, const std::string& name, Concurrency concurrency, Body body) {
  return stage.tools.add(ctx, Tool<Nothing, Nothing>{name, "A test tool.", concurrency, std::move(body),
                                                     [name](const Nothing&) { return name; }});
}

// The model's history in brief: a user's text, `model`, or a result's call id, marked if it is an error.
Trace brief(const std::vector<std::shared_ptr<const Message>>& messages) {
  Trace trace;
  for (const auto& message : messages) {
    const auto results = blocks_of<ToolResultBlock>(message->content);
    if (!results.empty()) {
      trace.push_back(results[0]->call_id + (results[0]->is_error ? "!" : ""));
    } else {
      trace.push_back(message->role == Role::user ? text_of(message->content) : "model");
    }
  }
  return trace;
}

Trace history(const Agent& agent) { return brief(agent.session().surface().transcript->messages); }

Task<TurnEnding> ask(Agent& agent, std::string text) {
  agent.queue(Message::from_user(std::move(text)));
  co_return (co_await agent.until_idle()).kind;
}

TEST(Inbox, QueueWaitsForATurnSteerForAStepAndInjectWakesNobody) {
  run(Stage::play([](Stage& stage) -> Task<> {
    Agent& agent = *co_await stage.new_agent();
    co_await add_tool(stage, stage.ctx, "work", Concurrency::exclusive, [&](const Nothing&, ToolCall&) {
      agent.queue(Message::from_user("queued"));
      agent.steer(Message::from_user("steered"));
      return ready(Nothing());
    });
    stage.model.script = {{"work"}};
    agent.inject(Message::from_user("injected"));
    EXPECT_EQ(agent.status(), AgentStatus::idle);
    EXPECT_EQ(co_await ask(agent, "first"), TurnEnding::completed);
    EXPECT_THAT(history(agent),
                ElementsAre("injected", "first", "model", "call-1", "steered", "model", "queued", "model"));
    EXPECT_EQ(agent.session().progress().at.turn, 2);

    agent.steer(Message::from_user("wakes"));
    co_await agent.until_idle();
    EXPECT_EQ(brief(stage.model.requests.back()).back(), "wakes");
  }));
}

TEST(Inbox, CancelDiscardsItAndDisposeKeepsIt) {
  run(Stage::play([](Stage& stage) -> Task<> {
    Agent& agent = *co_await stage.new_agent();
    const std::string id = agent.id();
    for (const char* text : {"running", "discarded"}) agent.queue(Message::from_user(text));
    agent.cancel({"user"});
    EXPECT_EQ((co_await agent.until_idle()).cause.value_or(CancelCause()).kind, "user");
    for (const char* text : {"running again", "kept"}) agent.queue(Message::from_user(text));
    co_await stage.agents.dispose(id);
    EXPECT_EQ(stage.agents.find(id), nullptr);

    const auto session = co_await stage.sessions.resume(id);
    EXPECT_EQ(session->inbox().next_turn.size(), 1U);
    EXPECT_EQ(text_of(session->inbox().next_turn.at(0).content), "kept");
    co_await session->close();
  }));
}

TEST(Loop, SteeringWhileTheTurnStopsProlongsIt) {
  run(Stage::play([](Stage& stage) -> Task<> {
    Agent& agent = *co_await stage.new_agent();
    agent.context().on<TurnStopping>([](const TurnStopping& event) -> Task<> {
      if (event.at.step == 1) event.agent.steer(Message::from_user("one more"));
      co_return;
    });
    co_await ask(agent, "go");
    EXPECT_THAT(history(agent), ElementsAre("go", "model", "one more", "model"));
    EXPECT_EQ(agent.session().progress().at, (StepId{1, 2}));
  }));
}

TEST(Loop, ARequestThatDoesNotFollowFromTheLogIsNotSent) {
  run(Stage::play([](Stage& stage) -> Task<> {
    Agent& agent = *co_await stage.new_agent();
    agent.context().on<LlmRequest>([](LlmRequest& request, const Next<Reply>& next) {
      auto forged = std::make_shared<Transcript>(request.history->messages);
      forged->messages.push_back(std::make_shared<Message>(Message::from_user("never logged")));
      request.history = forged;
      return next();
    });
    agent.queue(Message::from_user("go"));
    EXPECT_EQ((co_await agent.until_idle()).error.value_or(Failure()).error.code, "INVARIANT");
    EXPECT_THAT(stage.model.requests, IsEmpty());
  }));
}

TEST(Loop, CancellingAtAnyEventLeavesAWholeLogAndAnAgentThatGoesOn) {
  int aborted_turns = 0;
  for (Seq point = 0; point < 45; ++point) {
    SCOPED_TRACE(point);
    run(Stage::play([&](Stage& stage) -> Task<> {
      Agent& agent = *co_await stage.new_agent();
      const Body pause = [](const Nothing&, ToolCall& call) -> Task<Nothing> {
        co_await sleep_for(Millis(0), call.stop);
        co_return Nothing();
      };
      co_await add_tool(stage, stage.ctx, "alone", Concurrency::exclusive, pause);
      co_await add_tool(stage, stage.ctx, "together", Concurrency::parallel, pause);
      stage.model.script = {{"together", "together", "alone"}, {"alone"}};
      Effect trigger = stage.ctx.on<SessionAppended>([&](const SessionAppended& appended) {
        if (appended.event.seq == point) agent.cancel({"user"});
      });
      aborted_turns += co_await ask(agent, "go") == TurnEnding::aborted ? 1 : 0;
      trigger.undo();

      const Progress& progress = agent.session().progress();
      EXPECT_FALSE(progress.in_turn || progress.in_step);
      size_t unanswered = 0;
      for (const auto& message : agent.session().surface().transcript->messages) {
        unanswered +=
            blocks_of<ToolCallBlock>(message->content).size() - blocks_of<ToolResultBlock>(message->content).size();
      }
      EXPECT_EQ(unanswered, 0U);
      EXPECT_EQ(co_await ask(agent, "again"), TurnEnding::completed);
    }));
  }
  EXPECT_GT(aborted_turns, 35);
}

TEST(Pool, RollsUpToItsBoundStopsAtBarriersAndKeepsTheModelsOrder) {
  run(Stage::play([](Stage& stage) -> Task<> {
    Agent& agent = *co_await stage.new_agent();
    int running = 0;
    int most = 0;
    int started = 0;
    Condition changed;
    // The first call outlasts the other fourteen, which a pool that waited for whole waves would never start.
    co_await add_tool(stage, stage.ctx, "together", Concurrency::parallel,
                      [&](const Nothing&, ToolCall& call) -> Task<Nothing> {
                        most = std::max(most, ++running);
                        ++started;
                        changed.notify();
                        co_await changed.until([&] { return started >= (call.id == "call-1" ? 15 : 10); });
                        --running;
                        co_return Nothing();
                      });
    co_await add_tool(stage, stage.ctx, "alone", Concurrency::exclusive,
                      [&](const Nothing&, ToolCall&) -> Task<Nothing> {
                        co_await next_pass();
                        EXPECT_EQ(running, 0);
                        EXPECT_EQ(started, 15);
                        co_return Nothing();
                      });
    Trace calls(17, "together");
    calls[15] = "alone";
    stage.model.script = {calls};
    co_await ask(agent, "go");

    EXPECT_EQ(most, 10);
    Trace expected{"go", "model"};
    for (int call = 1; call <= 17; ++call) expected.push_back(fmt::format("call-{}", call));
    expected.emplace_back("model");
    EXPECT_EQ(history(agent), expected);
  }));
}

TEST(Tools, UnloadingOneMidCallCancelsThatCallAlone) {
  run(Stage::play([](Stage& stage) -> Task<> {
    Agent& agent = *co_await stage.new_agent();
    const auto owner = stage.ctx.mount({}, {"owner"});
    TaskScope unloading;
    co_await add_tool(stage, owner->context(), "doomed", Concurrency::exclusive,
                      [&](const Nothing&, ToolCall& call) -> Task<Nothing> {
                        unloading.spawn(owner->dispose());
                        co_await sleep_for(Millis(60'000), call.stop);
                        co_return Nothing();
                      });
    stage.model.script = {{"doomed"}};
    EXPECT_EQ(co_await ask(agent, "go"), TurnEnding::completed);
    co_await unloading.join();
    EXPECT_THAT(history(agent), ElementsAre("go", "model", "call-1!", "model"));
    EXPECT_FALSE(to_json_text(*agent.session().surface().header).contains("doomed"));
  }));
}

TEST(Tools, AnAgentCanShadowAndRestrictThemForItself) {
  run(Stage::play([](Stage& stage) -> Task<> {
    Agent& narrow = *co_await stage.new_agent();
    const Agent& plain = *co_await stage.new_agent();
    const std::vector<ToolSchema> all = *stage.tools.schemas(plain.scope());
    co_await add_tool(stage, narrow.context(), "bash", Concurrency::exclusive,
                      [](const Nothing&, ToolCall&) { return ready(Nothing()); });
    stage.tools.restrict(narrow.context(), [](std::string_view name) { return name == "read"; });
    stage.model.script = {{"bash", "write"}};
    co_await ask(narrow, "go");
    EXPECT_THAT(history(narrow), ElementsAre("go", "model", "call-1", "call-2!", "model"));
    EXPECT_EQ(stage.tools.schemas(narrow.scope())->size(), 2U);
    EXPECT_EQ(*stage.tools.schemas(plain.scope()), all);
  }));
}

struct TurnCount {
  static constexpr std::string_view key = "turn-count/1";
  int turns = 0;

  void apply(const SessionEvent& event) { turns += event.as<logged::TurnEnd>() ? 1 : 0; }
  void describe(Fields& fields) { fields.required("turns", turns); }
};

TEST(Session, ALateProjectionCatchesUpAndThenFollows) {
  run(Stage::play([](Stage& stage) -> Task<> {
    Agent& agent = *co_await stage.new_agent();
    co_await ask(agent, "one");
    stage.sessions.project<TurnCount>(stage.ctx);
    EXPECT_EQ((co_await agent.session().view<TurnCount>())->turns, 1);
    co_await ask(agent, "two");
    EXPECT_EQ((co_await agent.session().view<TurnCount>())->turns, 2);
  }));
}

TEST(Session, AReplacementTakesItsSpanOutOfTheHistory) {
  run(Stage::play([](Stage& stage) -> Task<> {
    Agent& agent = *co_await stage.new_agent();
    for (const char* text : {"one", "two"}) co_await ask(agent, text);
    const std::vector<Seq> seqs = agent.session().surface().seqs;
    agent.session().append(logged::UserMessage{Message::from_user("summary")},
                           {.replaces = Replacement{.start = seqs[0], .end = seqs[1]}});
    EXPECT_THAT(history(agent), ElementsAre("summary", "two", "model"));
    const Projections stored = co_await agent.session().refold(projection_of<Surface>);
    EXPECT_EQ(brief(stored.get<Surface>().transcript->messages), history(agent));
  }));
}

// dispatch_bench.cpp times the same thing.
TEST(Scale, TwoThousandIdleAgentsAddNothingToADispatch) {
  run(Stage::play([](Stage& stage) -> Task<> {
    Agent& busy = *co_await stage.new_agent();
    stage.ctx.on<SessionAppended>([](const SessionAppended&) {});
    const Listeners before = busy.scope().listeners(SessionAppended::name);
    const ToolSchemas shared = stage.tools.schemas(busy.scope());
    int overheard = 0;
    for (int count = 0; count < 2000; ++count) {
      const Agent& idle = *co_await stage.new_agent();
      idle.context().on<SessionAppended>([&](const SessionAppended&) { ++overheard; });
      EXPECT_EQ(stage.tools.schemas(idle.scope()), shared);
    }
    EXPECT_EQ(co_await ask(busy, "go"), TurnEnding::completed);
    EXPECT_EQ(overheard, 0);
    EXPECT_EQ(busy.scope().listeners(SessionAppended::name), before);
  }));
}

}  // namespace
}  // namespace dsh::test
