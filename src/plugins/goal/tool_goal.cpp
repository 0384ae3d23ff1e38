// `get_goal`, `create_goal` and `update_goal`. Only the user can start or reshape a goal; its own rounds can end it.
#include "kernel/plugin.h"
#include "plugins/goal/goal.h"
#include "plugins/tools/tools.h"

namespace dsh {
namespace {

struct Config {
  int rounds_before_block = 3;

  void describe(Fields& fields) {
    fields
        .optional("blockedAfterConsecutiveRounds", rounds_before_block,
                  "The first round in which the model may give up.")
        .at_least(1);
  }
};

struct CreateArgs {
  std::string objective;
  std::optional<int> max_rounds;

  void describe(Fields& fields) {
    fields.required("objective", objective, "With how to tell that it is met.");
    fields.optional("max_goal_rounds", max_rounds).at_least(1);
  }
};

struct UpdateArgs {
  std::string id;
  int revision = 0;
  GoalUpdate update{.blocker = {.code = "model-reported"}};

  void describe(Fields& fields) {
    fields.required("goal_id", id);
    fields.required("revision", revision);
    fields.required("action", update.action);
    fields.sparse("objective", update.objective);
    fields.optional("max_goal_rounds", update.max_rounds).at_least(1);
    fields.sparse("blocked_reason", update.blocker.message);
  }
};

struct Report {
  Json goal;
  std::string activation;
  std::string text;

  explicit Report(const GoalStatus& status = {})
      : goal(status.goal ? to_json(*status.goal) : nullptr),
        activation(status.armed ? "armed" : "disarmed"),
        text(describe_goal(status)) {
    if (status.goal) goal.as_object()["roundsStarted"] = status.rounds_started;
  }
  void describe(Fields& fields) {
    fields.required("goal", goal);
    fields.required("activation", activation);
  }
};

Failed needs_user() { return fail("GOAL_TOOL_AUTHORITY_REQUIRED", "that needs a request from the user, in this turn"); }

Task<Report> get(Goals& goals, const Nothing& /*args*/, ToolCall& call) {
  co_return Report(co_await goals.status(call.agent));
}

Task<Report> create(Goals& goals, const CreateArgs& args, ToolCall& call) {
  if (!(co_await goals.status(call.agent)).user_in_turn) co_return needs_user();
  co_return Report(co_await goals.create(call.agent, args.objective, args.max_rounds));
}

Task<Report> update(const Config& config, Goals& goals, const UpdateArgs& args, ToolCall& call) {
  const GoalStatus status = co_await goals.status(call.agent);
  if (status.goal && (status.goal->id != args.id || status.goal->revision != args.revision))
    co_return fail("GOAL_STALE_REVISION", "that is not the current goal and revision. {}", describe_goal(status));
  if (status.goal && !status.user_in_turn) {
    const GoalAction action = args.update.action;
    if (action != GoalAction::complete && action != GoalAction::blocked) co_return needs_user();
    if (action == GoalAction::blocked && status.rounds_started < config.rounds_before_block)
      co_return fail("GOAL_TOOL_BLOCK_THRESHOLD", "try other ways first; you can give up from round {} on",
                     config.rounds_before_block);
  }
  co_return Report(co_await goals.update(call.agent, args.update));
}

Result<> apply(Context& ctx, const Config& config, Tools& tools, Goals& goals) {
  DSH_TRY(tools.add(ctx, Tool<Nothing, Report>{.name = "get_goal",
                                               .description = "Show the session's goal, with its id and revision.",
                                               .run = std::bind_front(get, std::ref(goals)),
                                               .render = &Report::text}));
  DSH_TRY(tools.add(ctx, Tool<CreateArgs, Report>{
                             .name = "create_goal",
                             .description = "Set a goal: you then get turn after turn until you mark it complete. Only "
                                            "for long work that the user wants carried on unattended.",
                             .run = std::bind_front(create, std::ref(goals)),
                             .render = &Report::text}));
  DSH_TRY(tools.add(
      ctx, Tool<UpdateArgs, Report>{.name = "update_goal",
                                    .description = "Mark the goal complete, once you have checked it, or blocked. "
                                                   "Edit, pause or resume it only when the user asks.",
                                    .run = std::bind_front(update, std::cref(config), std::ref(goals)),
                                    .render = &Report::text}));
  return {};
}

}  // namespace

Plugin tool_goal_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
