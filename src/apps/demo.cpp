// `dsh demo`, and the same for an app: a written script plays the model, while the real tools fix a bug in a scratch
// copy of an example.
#include "apps/apps.h"
#include "apps/headless/task_run.h"
#include "base/command_line.h"
#include "base/embedded.h"
#include "base/os/file.h"
#include "kernel/fiber.h"
#include "plugins/agent/events.h"
#include "plugins/api/api.h"
#include "plugins/api/session_state.h"
#include "plugins/replay/replay.h"
#include "plugins/session/sessions.h"

namespace dsh {
namespace {

constexpr std::string_view script_path = "examples/demo/script.yml";
constexpr const char* task = "Fix the failing test.";

Result<std::string> copy_example() {
  std::string folder = DSH_TRY(os::make_temporary_directory("dsh-demo-"));
  for (const auto& [name, content] : embedded_folder("examples/demo/project/")) {
    DSH_TRY(DSH_TRY(os::File::create_private(os::join_path(folder, name))).append(content));
  }
  return folder;
}

// The script cannot see the tools' results, so its closing words are true only if they were what it expects.
struct Witness {
  std::optional<std::string> first_error;
  std::string last_result;

  void hear(const SessionAppended& appended) {
    const auto* result = appended.event.as<logged::ToolResult>();
    if (!result) return;
    last_result = text_of(blocks_of<ToolResultBlock>(result->message.content).at(0)->content);
    if (result->error && !first_error) first_error = fmt::format("{}: {}", result->error->code, last_result);
  }

  Task<StepDecision> check(PreStep& step, Next<StepDecision> next) const {
    if (first_error && step.agent.model().provider == "demo")
      co_return fail("DEMO_FAILED", "a tool failed, so the script cannot go on. {}", *first_error);
    co_return co_await next();
  }
};

CallConfig scripted_model() { return {.provider = "demo", .model = "script"}; }

Result<const Witness*> mount_script(Context& ctx, int pace_ms) {
  Document config = DSH_TRY(parse_yaml(embedded_file(script_path).value_or(""), script_path));
  config.value.get_object()["paceMs"] = pace_ms;
  if (const auto script = ctx.mount(llm_replay_plugin(), {"demo-script", std::move(config)}); script->error())
    return Failed(*script->error());
  auto& witness = ctx.own<Witness>();
  ctx.on<SessionAppended>(std::bind_front(&Witness::hear, &witness));
  ctx.on<PreStep>(std::bind_front(&Witness::check, &witness));
  return &witness;
}

struct StartDemo {
  static constexpr std::string_view method = "demo/start";
  static constexpr std::string_view doc = "Plays `dsh demo` in a new session.";
  using Reply = api::SessionState;

  int pace_ms = 0;

  void describe(Fields& fields) {
    fields.optional("paceMs", pace_ms, "A pause before each part of a reply.").between(0, 10'000);
  }
};

Task<api::SessionState> start(StartDemo params, ApiClient& client) {
  const Lease lease = co_await client.open(
      {.may_create = true, .cwd = co_await copy_example(), .preset = std::string(SessionHeader::standard_preset)});
  co_await mount_script(lease->agent().context(), params.pace_ms);
  lease->agent().set_model(scripted_model());
  co_await lease->send({TextBlock{task}}, InboxTarget::next_turn);
  co_return api::SessionState::of(*lease.session, true);
}

Result<> add_method(Context& ctx, Api& api) {
  DSH_TRY(api.add<StartDemo>(ctx, start));
  return {};
}

Task<int> run(Context& ctx, TaskRun::Services services, Sessions& sessions, std::vector<std::string> args, Stop stop) {
  bool json = false;
  CommandLine line(
      "Usage: dsh demo\n\nA written script plays the model, and the real tools fix a bug in a scratch folder. Needs no "
      "key.");
  line.flag("json", json, "Print the session's events as JSON lines.");
  const auto words = co_await line.parse(std::move(args));
  if (!words) co_return 0;
  if (!words->empty()) co_return fail("USAGE", "the demo takes no task; to run one: dsh --profile headless TASK");

  const Witness& witness = *co_await mount_script(ctx, 0);
  const std::string folder = co_await copy_example();
  tell_user(fmt::format(
      "demo: no model is running. A replayed script plays its part, and the tools are real. The task: \"{}\"", task));
  TaskRun task_run(ctx, services, json);
  const int exit_code = co_await task_run.run(co_await sessions.create(folder), scripted_model(), task, {}, stop);
  if (exit_code == 0 && !witness.last_result.contains("all tests pass"))
    co_return fail("DEMO_FAILED", "the example's test did not pass: {}", witness.last_result);
  tell_user("demo: the scratch copy is in " + folder);
  co_return exit_code;
}

Result<> apply(Context& ctx, Apps& apps, Agents& agents, Sessions& sessions, Commands& commands, Budgets& budgets) {
  DSH_TRY(apps.registry.add(
      ctx, "demo",
      {std::bind_front(run, std::ref(ctx), TaskRun::Services{agents, commands, budgets}, std::ref(sessions))}));
  return {};
}

}  // namespace

Plugin demo_plugin() { return define_plugin<apply>({.optional = true}); }
Plugin api_demo_plugin() { return define_plugin<add_method>({.optional = true}); }

}  // namespace dsh
