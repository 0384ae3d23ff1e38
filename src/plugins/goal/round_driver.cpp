// Starts a goal's next round whenever the agent would otherwise rest.
#include "base/embedded.h"
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/context/logged_context.h"
#include "plugins/goal/goal.h"
#include "plugins/subagents/subagents.h"

namespace dsh {
namespace {

Task<> drive(Goals& goals, Agent& agent) {
  const GoalStatus status = co_await goals.status(agent);
  const Inbox& inbox = agent.session().inbox();
  // What the user has queued goes first, and so does a turn that is being prolonged.
  const bool prolonged = agent.status() == AgentStatus::running && !inbox.next_step.empty();
  if (!status.goal || !status.armed || !inbox.next_turn.empty() || prolonged) co_return;

  // An answer is going to wake it, and rounds spent waiting would be lost.
  if (const auto* subagents = agent.context().find<Subagents>(); subagents && subagents->expected_by(agent) > 0)
    co_return;

  const Goal& goal = *status.goal;
  if (status.rounds_started >= goal.max_rounds) {
    const std::string reason = fmt::format("all {} rounds are used", goal.max_rounds);
    co_await goals.update(agent, {.action = GoalAction::blocked, .blocker = {"round-limit", reason}});
    co_return;
  }
  const int round = status.rounds_started + 1;
  Message message = Message::from_user(
      tagged("goal", goal.id,
             fmt::format("{}\n\nRound {} of {}; revision {}. {}", goal.objective, round, goal.max_rounds, goal.revision,
                         text::trim(embedded_file("config/prompts/goal-round.md").value_or("")))));
  message.source = {.kind = std::string(Goals::round_source),
                    .details = {{"goalId", goal.id}, {"revision", goal.revision}, {"round", round}}};
  agent.queue(std::move(message));
}

// A round that was queued before a crash, a budget's end or a pause must not run afterwards.
Task<StepDecision> drop_stale_rounds(Goals& goals, PreStep& step, Next<StepDecision> next) {
  const auto is_round = [](const Message& message) { return message.source.kind == Goals::round_source; };
  if (std::ranges::any_of(step.messages, is_round) && !(co_await goals.status(step.agent)).armed) {
    std::erase_if(step.messages, is_round);
    if (step.messages.empty() && step.at.step == 1) co_return {StepVerdict::reject};
  }
  co_return co_await next();
}

void apply(Context& ctx, Goals& goals) {
  ctx.on<PreStep>(std::bind_front(drop_stale_rounds, std::ref(goals)));
  ctx.on<TurnStopping>([&](const TurnStopping& event) { return drive(goals, event.agent); });
  ctx.on<GoalChanged>([&](const GoalChanged& event) -> Task<> {
    if (event.agent.status() == AgentStatus::idle) co_await drive(goals, event.agent);
  });
}

}  // namespace

Plugin goal_round_driver_plugin() { return define_plugin<apply>({.optional = true, .finds = {Subagents::key}}); }

}  // namespace dsh
