// `/goal`
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/commands/commands.h"
#include "plugins/goal/goal.h"

namespace dsh {
namespace {

Task<std::string> run(Goals& goals, CommandCall& call) {
  constexpr std::string_view edit = "edit ";
  const std::string word = text::lower_ascii(call.args);
  if (word == "clear") {
    co_await goals.clear(call.agent);
  } else if (word == "pause" || word == "resume") {
    co_await goals.update(call.agent, {word == "pause" ? GoalAction::pause : GoalAction::resume});
  } else if (const auto goal = (co_await goals.status(call.agent)).goal;
             word.starts_with(edit) && goal && goal->phase != GoalPhase::complete) {
    co_await goals.update(call.agent, {GoalAction::edit, call.args.substr(edit.size())});
  } else if (!call.args.empty()) {
    co_await goals.create(call.agent, call.args, std::nullopt);
  }
  co_return describe_goal(co_await goals.status(call.agent));
}

Result<> apply(Context& ctx, Commands& commands, Goals& goals) {
  DSH_TRY(commands.add(ctx, "goal",
                       {"Set a goal to work toward unattended, or show it. Also: edit TEXT, pause, resume, clear.",
                        "[objective]", std::bind_front(run, std::ref(goals))}));
  return {};
}

}  // namespace

Plugin command_goal_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
