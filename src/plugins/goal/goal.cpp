#include "plugins/goal/goal.h"

#include "base/os/system.h"
#include "base/text.h"
#include "kernel/events.h"
#include "kernel/plugin.h"
#include "plugins/agent/per_agent.h"
#include "plugins/goal/current_goal.h"
#include "plugins/session/sessions.h"

namespace dsh {
namespace {

struct Config {
  int max_rounds = 256;

  void describe(Fields& fields) {
    fields.optional("defaultMaxGoalRounds", max_rounds, "For a goal that names no limit.").at_least(1);
  }
};

Result<Goal> updated(Goal goal, const GoalUpdate& update, int rounds_started) {
  if (goal.phase == GoalPhase::complete)
    return fail("GOAL_INVALID_TRANSITION", "the goal is complete; create a new one");
  ++goal.revision;
  if (update.action == GoalAction::edit || update.action == GoalAction::resume)
    goal.max_rounds = update.max_rounds.value_or(goal.max_rounds);
  if (update.action == GoalAction::edit) {
    if (text::trim(update.objective).empty() && !update.max_rounds)
      return fail("GOAL_INVALID_EDIT", "an edit needs an objective or a number of rounds");
    if (!text::trim(update.objective).empty()) goal.objective = text::trim(update.objective);
    return goal;
  }
  if (update.action == GoalAction::resume && rounds_started >= goal.max_rounds)
    return fail("GOAL_INVALID_TRANSITION", "all {} rounds are used; raise the limit first", goal.max_rounds);
  goal.blocked_by.reset();
  if (update.action == GoalAction::blocked) {
    if (text::trim(update.blocker.message).empty())
      return fail("GOAL_INVALID_BLOCK_REASON", "say what blocks the goal");
    goal.blocked_by = update.blocker;
  }
  goal.phase = update.action == GoalAction::pause      ? GoalPhase::paused
               : update.action == GoalAction::resume   ? GoalPhase::active
               : update.action == GoalAction::complete ? GoalPhase::complete
                                                       : GoalPhase::blocked;
  return goal;
}

class LoggedGoals : public Goals {
 public:
  LoggedGoals(Context& ctx, const Config& config) : config_(config), armed_(ctx) {
    ctx.on<SessionAppended>([this](const SessionAppended& appended) {
      const auto* end = appended.event.as<logged::TurnEnd>();
      if (end && end->reason.kind != TurnEnding::completed) armed_[appended.session] = false;
    });
  }

  Task<GoalStatus> status(Agent& agent) override {
    const CurrentGoal& current = *co_await agent.session().view<CurrentGoal>();
    co_return {current.goal, current.rounds_started, armed_[agent.session()], current.user_in_turn};
  }

  Task<GoalStatus> create(Agent& agent, std::string objective, std::optional<int> max_rounds) override {
    if (const auto goal = (co_await status(agent)).goal; goal && goal->phase != GoalPhase::complete)
      co_return fail("GOAL_ALREADY_EXISTS", "the session has an unfinished goal already: {}",
                     text::one_line(goal->objective, 200));
    if (text::trim(objective).empty()) co_return fail("GOAL_INVALID_OBJECTIVE", "the objective is blank");
    Goal goal{.id = "goal-" + os::random_uuid().substr(0, 8),
              .objective = std::string(text::trim(objective)),
              .max_rounds = max_rounds.value_or(config_.max_rounds)};
    co_return co_await commit(agent, {"create", std::move(goal)}, true);
  }

  Task<GoalStatus> update(Agent& agent, GoalUpdate update) override {
    const GoalStatus now = co_await status(agent);
    if (!now.goal) co_return fail("GOAL_NOT_FOUND", "the session has no goal");
    const std::string operation(update.action == GoalAction::blocked ? "block" : name_of(update.action));
    const bool armed = update.action == GoalAction::resume || (update.action == GoalAction::edit && now.armed);
    co_return co_await commit(
        agent, {operation, co_await updated(*now.goal, update, now.rounds_started), now.rounds_started}, armed);
  }

  Task<> clear(Agent& agent) override {
    if ((co_await status(agent)).goal) co_await commit(agent, {"clear"}, false);
  }

 private:
  Task<GoalStatus> commit(Agent& agent, GoalChange change, bool armed) {
    agent.session().append(change);
    armed_[agent.session()] = armed;
    co_await serial(agent.scope(), GoalChanged{{agent}, std::move(change.goal)});
    co_return co_await status(agent);
  }

  const Config& config_;
  PerAgent<bool> armed_;
};

void apply(Context& ctx, const Config& config, Sessions& sessions) {
  sessions.project<CurrentGoal>(ctx);
  ctx.provide<Goals, LoggedGoals>(ctx, config);
}

}  // namespace

std::string describe_goal(const GoalStatus& status) {
  if (!status.goal) return "There is no goal.";
  const Goal& goal = *status.goal;
  return fmt::format("Goal {}, revision {}: {}{}{}, after {} of {} rounds.\n{}", goal.id, goal.revision,
                     name_of(goal.phase),
                     goal.phase == GoalPhase::active && !status.armed ? " but halted until it is resumed" : "",
                     goal.blocked_by ? fmt::format(" ({})", goal.blocked_by->message) : "", status.rounds_started,
                     goal.max_rounds, goal.objective);
}

Plugin goal_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
