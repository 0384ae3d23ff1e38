// `dsh --profile headless TASK`
#include "apps/apps.h"
#include "apps/headless/options.h"
#include "apps/headless/task_run.h"
#include "base/encoding.h"
#include "base/os/file.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/jobs/jobs.h"
#include "plugins/llm/llm.h"
#include "plugins/model_choice/chosen_model.h"
#include "plugins/presets/presets.h"
#include "plugins/session/sessions.h"

namespace dsh {
namespace {

constexpr size_t max_task_bytes = 8 << 20;

Task<std::string> read_task(std::vector<std::string> words, Stop stop) {
  if (words.empty() && !os::stdin_is_terminal()) words.emplace_back("-");
  if (const auto dash = std::ranges::find(words, "-"); dash != words.end()) {
    const Result<DecodedText> input = decode_text(co_await os::read_stdin(max_task_bytes, stop));
    if (!input) co_return fail("USAGE", "standard input is not text: {}", input.error().message);
    *dash = (words.size() > 1 ? "\n\n" : "") + text::replace_all(input->text, "\r\n", "\n");
  }
  std::string task(text::trim(text::join(words, " ")));
  if (task.empty())
    co_return fail(
        "USAGE",
        "there is no task. Give it as arguments or on standard input: dsh --profile headless \"fix the failing test\"");
  co_return task;
}

struct Headless {
  Context& ctx;
  TaskRun::Services services;
  Sessions& sessions;
  Llm& llm;
  DefaultModel& default_model;
  AgentPresets& presets;
  Launch& launch;

  Task<int> run(std::vector<std::string> args, Stop stop) const {
    const std::optional<HeadlessOptions> options = co_await parse_headless_options(std::move(args));
    if (!options) co_return 0;
    co_await options->sandbox.apply(ctx);
    if (options->model) co_await llm.check_model_name(ctx.scope(), *options->model);
    std::string task = co_await read_task(options->words, stop);
    const bool is_new = options->starts_session();
    // Before a session is made, so that a missing key leaves nothing behind.
    if (is_new) co_await prepare(*options, preset_for(*options), choose_model(*options, nullptr), task);

    TaskRun task_run(ctx, services, options->json);
    std::unique_ptr<Session> session = co_await open_session(*options);
    const std::string id = session->id();
    CallConfig model = choose_model(*options, co_await session->view<ChosenModel>());
    if (!is_new) {
      const Result<> checked = co_await attempt(check_stored(*options, *session, model, task));
      if (!checked && options->fork) co_await discard(*session);
      co_await checked;
    }
    const Result<int> exit_code =
        co_await attempt(task_run.run(std::move(session), std::move(model), std::move(task), options->limits, stop));
    if (is_new && task_run.only_looked()) co_await sessions.remove(id);
    co_return co_await exit_code;
  }

  std::string preset_for(const HeadlessOptions& options) const { return options.preset.value_or(presets.default_id()); }

  Task<> prepare(const HeadlessOptions& options, std::string preset, CallConfig model, std::string_view task) const {
    co_await presets.load(std::move(preset));
    if (text::take_until(task, ' ') == "/model") co_return;  // It is the way out of a route that cannot be used.
    co_await llm.check(ctx.scope(), model.provider);
    co_await services.budgets.check(options.limits, model);
  }

  // Before the task is logged, so that giving it again does not double it.
  Task<> check_stored(const HeadlessOptions& options, const Session& session, CallConfig model,
                      std::string_view task) const {
    const std::string preset = session.header().preset();
    if (options.preset.value_or(preset) != preset)
      co_await fail("USAGE", "this session has the preset {}, and keeps it; --preset is for a new one", preset);
    if (const std::string& cwd = session.header().cwd; cwd != launch.cwd) {
      if (!os::status(cwd))
        co_await fail("INVALID_WORKSPACE", "the session's folder, {}, is gone; put it back to go on", cwd);
      tell_user("working in the session's own folder, " + cwd);
    }
    co_await prepare(options, preset, std::move(model), task);
  }

  // An unused copy would be the next --continue's session.
  Task<> discard(Session& session) const {
    co_await session.close();
    co_await sessions.remove(session.id());
  }

  Sessions::Opened open_session(const HeadlessOptions& options) const {
    if (options.fork) co_return co_await sessions.fork(*options.fork, options.turns);
    if (options.resume) co_return co_await sessions.resume(*options.resume);
    if (!options.latest) co_return co_await sessions.create(launch.cwd, preset_for(options));
    const std::vector<StoredSession> latest = co_await sessions.list(launch.cwd, 1);
    if (latest.empty())
      co_return fail("SESSION_NOT_FOUND", "no session has been run in {}; leave out --continue to start one",
                     launch.cwd);
    co_return co_await sessions.resume(latest.front().id);
  }

  // A session keeps its model unless told otherwise.
  CallConfig choose_model(const HeadlessOptions& options, const ChosenModel* earlier) const {
    CallConfig config = default_model.get();
    if (earlier && llm.has_provider(ctx.scope(), earlier->provider)) config = earlier->over(std::move(config));
    return options.model ? llm.with_model(ctx.scope(), std::move(config), *options.model) : config;
  }
};

Result<> apply(Context& ctx, Apps& apps, Agents& agents, Sessions& sessions, Llm& llm, DefaultModel& default_model,
               AgentPresets& presets, Commands& commands, Budgets& budgets, Launch& launch) {
  const auto& headless = ctx.own<Headless>(ctx, TaskRun::Services{agents, commands, budgets}, sessions, llm,
                                           default_model, presets, launch);
  DSH_TRY(apps.registry.add(ctx, Apps::of_profile, {std::bind_front(&Headless::run, &headless)}));
  return {};
}

}  // namespace

Plugin headless_plugin() { return define_plugin<apply>({.finds = {Jobs::key}}); }

}  // namespace dsh
