// Plan mode: the session is read-only, in the sandbox, until the person approves a plan or ends the mode.
#include "base/embedded.h"
#include "base/text.h"
#include "kernel/events.h"
#include "kernel/plugin.h"
#include "plugins/agent/lineage.h"
#include "plugins/commands/commands.h"
#include "plugins/context/logged_context.h"
#include "plugins/fs/fs.h"
#include "plugins/plan/plan.h"
#include "plugins/questions/questions.h"
#include "plugins/sandbox/policy.h"
#include "plugins/session/sessions.h"
#include "plugins/shell/shell.h"
#include "plugins/tools/events.h"
#include "plugins/tools/tools.h"

namespace dsh {
namespace {

constexpr const char* approve = "Approve";

struct Config {
  std::string section;

  void describe(Fields& fields) {
    fields.sparse("section", section, "What the model is told, in place of the built-in text.");
  }
};

struct Args {
  std::string plan;

  void describe(Fields& fields) { fields.required("plan", plan, "Markdown that opens with a # heading."); }
};

struct Verdict {
  bool approved = false;
  std::string plan;  // If nobody could review it, and so it is the turn's answer.

  void describe(Fields& fields) {
    fields.required("approved", approved);
    fields.sparse("plan", plan);
  }
};

Result<> check_enforceable(const Context& ctx) {
  const auto* shell = ctx.find<Shell>();
  const auto* fs = ctx.find<Fs>();
  if (!(shell && shell->ignores_policy()) && !(fs && fs->ignores_policy())) return {};
  return fail("SANDBOX_UNAVAILABLE",
              "plan mode cannot be enforced while the shell or the file tools bypass the sandbox");
}

Task<std::string> run_command(const Context& ctx, CommandCall& call) {
  Session& session = call.agent.session();
  const bool active = call.args != "off";
  if (active) co_await check_enforceable(ctx);
  if ((co_await session.view<Planning>())->active != active) {
    session.append(logged::PlanMode{active});
    if (active) co_await parallel(call.agent.scope(), SandboxNarrowed{{}, call.agent});
  }
  if (!active) co_return "Plan mode is off.";
  if (!call.args.empty()) call.agent.queue(Message::from_user(call.args));
  co_return "Plan mode is on: nothing can be written until you approve a plan, or give /plan off.";
}

Task<Verdict> submit(UserQuestions& questions, const Args& args, ToolCall& call) {
  if (!is_planning(call.session())) co_return fail("NOT_IN_PLAN_MODE", "plan mode is off, so no approval is needed");
  if (!text::trim(args.plan).starts_with('#')) co_return fail("INVALID_ARGS", "the plan must open with a # heading");
  const Question review{"plan-review", "Carry out this plan?", "Plan", {{approve}, {"Keep planning"}}};
  const Result<Answers> given = co_await attempt(questions.ask({call.agent, call.id, {review}, args.plan, call.stop}));
  if (!given && given.error().code == "NO_PROVIDER") {
    call.concludes_turn = true;
    co_return {false, args.plan};
  }
  const Answer answer = (co_await given).answers.front();
  if (answer.selected != std::vector<std::string>{approve} || !answer.custom.empty()) {
    co_return fail("PLAN_REJECTED", "the user wants more planning{}",
                   answer.custom.empty() ? "" : ": " + answer.custom);
  }
  call.session().append(logged::PlanMode{false});
  co_return {true};
}

std::string render(const Verdict& verdict) {
  if (verdict.approved) return "The user approved the plan, and plan mode is off. Carry it out.";
  return fmt::format("{}\n\n(This plan awaits approval, which the user gives with /plan off.)",
                     text::trim(verdict.plan));
}

Result<> apply(Context& ctx, const Config& config, Sessions& sessions, SandboxPolicy& policies, Tools& tools,
               LoggedContext& context, Commands& commands, UserQuestions& questions) {
  sessions.project<Planning>(ctx);
  policies.add_ban(ctx, {is_planning, "nothing can be written in plan mode; put the change in your plan"});
  // A session may have entered the mode under another configuration.
  ctx.on<ToolGuard>([&ctx](const ToolGuard& guard) -> Task<std::optional<std::string>> {
    co_await guard.call.session().view<Planning>();
    if (any_in_lineage(ctx, guard.call.session(), is_planning)) co_await check_enforceable(ctx);
    co_return std::nullopt;
  });

  const auto note = [&ctx, &config](const NoteRequest& request) -> Task<Notes> {
    if (const Agent* parent = delegator_of(request.agent);
        parent && any_in_lineage(ctx, parent->session(), is_planning))
      co_return {{"plan mode", "The agent that you work for is making a plan, so nothing can be written."}};
    if (!(co_await request.agent.session().view<Planning>())->active) co_return {};
    co_return {{"plan mode", std::string(text::trim(config.section.empty()
                                                        ? embedded_file("config/prompts/plan-mode.md").value_or("")
                                                        : config.section))}};
  };
  DSH_TRY(context.add(ctx, "plan-mode", {Refresh::each_step, note, "Plan mode is off. You may change files again."}));
  DSH_TRY(commands.add(
      ctx, "plan",
      {"Have a plan made before anything is written.", "[task | off]", std::bind_front(run_command, std::cref(ctx))}));
  DSH_TRY(tools.add(
      ctx, Tool<Args, Verdict>{.name = "exit_plan_mode",
                               .description = "Only in plan mode: submit your finished plan for the user's approval.",
                               .run = std::bind_front(submit, std::ref(questions)),
                               .render = render}));
  return {};
}

}  // namespace

Plugin plan_mode_plugin() { return define_plugin<apply>({.finds = {Shell::key, Fs::key}}); }

}  // namespace dsh
