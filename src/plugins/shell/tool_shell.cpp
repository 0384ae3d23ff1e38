// The bash and pwsh tools: a new shell for each call, in the foreground or as a job.
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/jobs/jobs.h"
#include "plugins/sandbox/policy.h"
#include "plugins/shell/live_output.h"
#include "plugins/shell/report.h"
#include "plugins/tools/path_argument.h"
#include "plugins/tools/tools.h"

namespace dsh {
namespace {

struct Bash {
  static constexpr const char* name = "bash";
  static constexpr const char* description =
      "Run a command with `bash -c` and get its output and exit code. Each call is a new shell: cd and variables do "
      "not carry over. There is no terminal and stdin is empty. Something started with & keeps running until the "
      "session ends; redirect its output to a file. Long output is cut in the middle and saved to a file. Use read, "
      "grep, glob and edit for files.";
};

struct Pwsh {
  static constexpr const char* name = "pwsh";
  static constexpr const char* description =
      "Run a PowerShell 7 command and get its output and exit code. Each call is a new shell: the location and "
      "variables do not carry over. There is no terminal and stdin is empty. Long output is cut in the middle and "
      "saved to a file. Use read, grep, glob and edit for files.";
};

struct Config {
  bool offers_background = true;

  void describe(Fields& fields) {
    fields.optional("enableRunInBackground", offers_background, "Whether the model may start a command as a job.");
  }
};

struct Args {
  std::string command;
  std::string description;
  std::optional<double> timeout_ms;
  std::string workdir;
  Escalation escalation;
  bool in_background = false;

  void describe(Fields& fields) {
    fields.required("command", command);
    fields.sparse("description", description, "A few words on what it does, shown to the user.");
    fields.optional("timeoutMs", timeout_ms, "Two minutes unless given; ten at most.").at_least(1);
    fields.sparse("workdir", workdir, "Defaults to the workspace.");
    escalation.describe(fields);
  }
};

struct ArgsWithBackground : Args {
  void describe(Fields& fields) {
    Args::describe(fields);
    fields.sparse("run_in_background", in_background, "For servers and long work: returns a job id, with no timeout.");
  }
};

struct Outcome : ShellResult {
  std::string job_id;  // With the kind `background`, the one field that means something.
  bool moved_by_user = false;

  void describe(Fields& fields) {
    ShellResult::describe(fields);
    fields.sparse("jobId", job_id);
    fields.sparse("movedByUser", moved_by_user);
  }
};

std::string render(const Outcome& outcome) {
  if (outcome.job_id.empty()) return render_result(outcome);
  return fmt::format(
      "{} job {}. job_output shows what it prints, and can wait for it. You will be told when it ends, "
      "but it is stopped if the session ends first.",
      outcome.moved_by_user ? "The user sent this command to the background, where it goes on as"
                            : "Started background",
      outcome.job_id);
}

// A command, which may outlive its call as a job.
struct Running {
  ShellRequest request;
  std::optional<LiveOutput> live;  // While the call waits.
  ShellResult result;
};

struct ShellTool {
  Context& ctx;
  Shell& shell;
  SandboxPolicy& policies;

  Task<JobEnding> run_as_job(const std::shared_ptr<Running>& running, JobLink link) const {
    ShellRequest request = std::move(running->request);
    request.stop = link.stop;
    request.in_background = link.in_background;
    request.on_output = [&](OutputStream stream, std::string_view bytes) {
      if (running->live) running->live->add(stream, bytes);
      if (link.print) link.print(bytes);
    };
    running->result = co_await shell.run(std::move(request));
    co_return {running->result.exit.exit_code != 0, ending_of(running->result.exit)};
  }

  Task<Outcome> run(const Args& args, ToolCall& call) const {
    if (text::trim(args.command).empty()) co_return fail("INVALID_ARGS", "the command is empty");
    std::string workdir = call.session().header().cwd;
    if (!args.workdir.empty()) workdir = co_await path_argument(call, args.workdir);
    const auto running = std::make_shared<Running>();
    running->request = {.command = args.command,
                        .workdir = std::move(workdir),
                        .policy = co_await policies.for_call(call, args.escalation),
                        .session_id = call.agent.id()};
    if (args.timeout_ms) running->request.timeout = Millis(static_cast<int64_t>(std::min(*args.timeout_ms, 1e12)));
    JobSpec spec{&ctx, call.name, text::one_line(args.command, 200), running->request.policy.mode,
                 std::bind_front(&ShellTool::run_as_job, this, running)};

    auto* jobs = ctx.find<Jobs>();
    if (args.in_background) {
      if (!jobs) co_return fail("JOBS_UNAVAILABLE", "background jobs are turned off here; run it in the foreground");
      co_return {{.kind = "background"}, (co_await jobs->start(call.agent, std::move(spec))).id};
    }
    running->live.emplace(call);
    const Finally stop_showing([&] { running->live.reset(); });
    if (!jobs) {
      co_await spec.run({.stop = call.stop});
    } else if (const auto job = co_await jobs->run_in_foreground(call.agent, std::move(spec), call.stop)) {
      co_return {{.kind = "background"}, job->id, true};
    }
    if (running->result.exit.aborted)
      co_return fail("ABORTED", "the command was cancelled. Its output so far:\n{}", render_result(running->result));
    co_return {std::move(running->result)};
  }
};

template <class Language>
Result<> apply(Context& ctx, const Config& config, Tools& tools, Shell& shell, SandboxPolicy& policies) {
  if (!shell.dialect().empty() && shell.dialect() != Language::name)
    return fail("INVALID_CONFIG",
                "the shell service runs {0}, not {1}; enable the row {1}-sandbox in place of {0}-sandbox",
                shell.dialect(), Language::name);
  const auto run = std::bind_front(&ShellTool::run, &ctx.own<ShellTool>(ctx, shell, policies));
  const auto add = [&]<class Offered> {
    return tools.add(
        ctx, Tool<Offered, Outcome>{Language::name, Language::description, Concurrency::exclusive, run, render});
  };
  DSH_TRY(config.offers_background ? add.template operator()<ArgsWithBackground>() : add.template operator()<Args>());
  return {};
}

}  // namespace

Plugin tool_bash_plugin() { return define_plugin<apply<Bash>>({.optional = true, .finds = {Jobs::key}}); }
Plugin tool_pwsh_plugin() { return define_plugin<apply<Pwsh>>({.optional = true, .finds = {Jobs::key}}); }

}  // namespace dsh
