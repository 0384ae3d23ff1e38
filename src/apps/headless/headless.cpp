// `dsh --profile headless TASK`
#include <charconv>

#include "apps/apps.h"
#include "apps/headless/task_run.h"
#include "base/command_line.h"
#include "base/encoding.h"
#include "base/os/file.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/llm/llm.h"
#include "plugins/session/sessions.h"

namespace dsh {
namespace {

constexpr size_t max_task_bytes = 8 << 20;

struct Options {
  bool latest = false;
  bool json = false;
  std::optional<std::string> resume;
  std::optional<std::string> fork;
  std::optional<std::string> model;
  std::optional<int> turns;
  std::vector<std::string> words;
};

Result<std::optional<Options>> parse_options(std::vector<std::string> args) {
  Options options;
  std::optional<std::string> turns;
  CommandLine line(
      "Usage: dsh --profile headless [OPTION]... [TASK]...\n\n"
      "Works on TASK in the current folder, and prints the answer. With no TASK, or in place of -, it reads standard "
      "input.");
  line.flag("continue", options.latest, "Go on with this folder's latest session.");
  line.option("resume", "ID", options.resume, "Go on with that session.");
  line.option("fork", "ID", options.fork, "Go on with a copy of that session.");
  line.option("turns", "N", turns, "With --fork: copy only the first N turns.");
  line.option("model", "MODEL", options.model, "A model id, or PROVIDER/ID.");
  line.flag("json", options.json, "Print the session's events as JSON lines, in place of the answer.");
  auto words = DSH_TRY(line.parse(std::move(args)));
  if (!words) return std::nullopt;
  options.words = std::move(*words);

  if (int{options.latest} + int{options.resume.has_value()} + int{options.fork.has_value()} > 1) {
    return fail("USAGE", "give only one of --continue, --resume and --fork");
  }
  if (options.model && text::trim(*options.model).empty()) return fail("USAGE", "--model needs a model id");
  if (turns) {
    const std::string_view digits = *turns;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), options.turns.emplace());
    if (error != std::errc() || end != digits.end() || !options.fork)
      return fail("USAGE", "--turns takes a number, and goes with --fork");
  }
  return options;
}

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
  Agents& agents;
  Sessions& sessions;
  Llm& llm;
  DefaultModel& default_model;
  Launch& launch;

  Task<int> run(std::vector<std::string> args, Stop stop) const {
    const std::optional<Options> options = co_await parse_options(std::move(args));
    if (!options) co_return 0;
    std::string task = co_await read_task(options->words, stop);
    const bool is_new = !options->latest && !options->resume && !options->fork;
    // Before a session is made, so that a missing key leaves nothing behind.
    if (is_new) co_await llm.check(ctx.scope(), choose_model(*options, nullptr).provider);

    TaskRun task_run(ctx, agents, options->json);
    std::unique_ptr<Session> session = co_await open_session(*options);
    CallConfig model = choose_model(*options, session->surface().header.get());
    if (!is_new) {
      const Result<> checked = co_await attempt(check_stored(*session, model.provider));
      if (!checked && options->fork) co_await discard(*session);
      co_await checked;
    }
    co_return co_await task_run.run(std::move(session), std::move(model), std::move(task), stop);
  }

  // Before the task is logged, so that giving it again does not double it.
  Task<> check_stored(const Session& session, std::string provider) const {
    if (const std::string& cwd = session.header().cwd; cwd != launch.cwd) {
      if (!os::status(cwd))
        co_await fail("INVALID_WORKSPACE", "the session's folder, {}, is gone; put it back to go on", cwd);
      tell_user("working in the session's own folder, " + cwd);
    }
    co_await llm.check(ctx.scope(), std::move(provider));
  }

  // An unused copy would be the next --continue's session.
  Task<> discard(Session& session) const {
    co_await session.close();
    co_await sessions.remove(session.id());
  }

  Sessions::Opened open_session(const Options& options) const {
    if (options.fork) co_return co_await sessions.fork(*options.fork, options.turns);
    if (options.resume) co_return co_await sessions.resume(*options.resume);
    if (!options.latest) co_return co_await sessions.create(launch.cwd);
    const std::vector<StoredSession> latest = co_await sessions.list(launch.cwd, 1);
    if (latest.empty())
      co_return fail("SESSION_NOT_FOUND", "no session has been run in {}; leave out --continue to start one",
                     launch.cwd);
    co_return co_await sessions.resume(latest.front().id);
  }

  // A session keeps its model unless told otherwise.
  CallConfig choose_model(const Options& options, const RequestHeader* earlier) const {
    CallConfig config = default_model.get();
    if (earlier && llm.has_provider(ctx.scope(), earlier->config.provider)) {
      config.provider = earlier->config.provider;
      config.model = earlier->config.model;
    }
    return options.model ? llm.with_model(ctx.scope(), std::move(config), *options.model) : config;
  }
};

Result<> apply(Context& ctx, Apps& apps, Agents& agents, Sessions& sessions, Llm& llm, DefaultModel& default_model,
               Launch& launch) {
  const auto& headless = ctx.own<Headless>(ctx, agents, sessions, llm, default_model, launch);
  DSH_TRY(apps.registry.add(ctx, Apps::of_profile, {std::bind_front(&Headless::run, &headless)}));
  return {};
}

}  // namespace

Plugin headless_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
