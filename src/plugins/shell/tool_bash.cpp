#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/sandbox/policy.h"
#include "plugins/shell/live_output.h"
#include "plugins/shell/shell.h"
#include "plugins/tools/path_argument.h"
#include "plugins/tools/tools.h"

namespace dsh {
namespace {

constexpr const char* description =
    "Run a command with `bash -c` and get its output and exit code. Each call is a new shell: cd and variables do not "
    "carry over. There is no terminal and stdin is empty. Something started with & keeps running until the session "
    "ends; redirect its output to a file. Long output is cut in the middle and saved to a file. Use read, grep, glob "
    "and edit for files.";

struct Args {
  std::string command;
  std::string description;
  std::optional<double> timeout_ms;
  std::string workdir;
  Escalation escalation;

  void describe(Fields& fields) {
    fields.required("command", command);
    fields.sparse("description", description, "A few words on what it does, shown to the user.");
    fields.optional("timeoutMs", timeout_ms, "Two minutes unless given; ten at most.").at_least(1);
    fields.sparse("workdir", workdir, "Defaults to the workspace.");
    escalation.describe(fields);
  }
};

std::string render(const ShellResult& result) {
  std::string text = result.out.text;
  const auto add_line = [&](std::string_view line) {
    text.append(text.empty() || text.ends_with('\n') ? "" : "\n").append(line);
  };
  if (!result.err.text.empty()) add_line("[stderr]\n" + result.err.text);
  if (text.empty()) add_line("(no output)");
  if (result.sandbox && result.sandbox->denied) add_line(denial_note(result.sandbox->mode));
  if (result.exit.timed_out) add_line(fmt::format("[timed out after {}ms]", result.timeout_ms));
  if (!result.exit.signal.empty()) add_line(fmt::format("[killed by signal: {}]", result.exit.signal));
  if (const int code = result.exit.exit_code.value_or(0); code != 0) add_line(fmt::format("[exit code: {}]", code));
  return text;
}

Result<> apply(Context& ctx, Tools& tools, Shell& shell, SandboxPolicy& policies) {
  const auto run = [&](const Args& args, ToolCall& call) -> Task<ShellResult> {
    if (text::trim(args.command).empty()) co_return fail("INVALID_ARGS", "the command is empty");
    std::string workdir = call.session().header().cwd;
    if (!args.workdir.empty()) workdir = co_await path_argument(call, args.workdir);
    LiveOutput live(call);
    ShellRequest request{.command = args.command,
                         .workdir = std::move(workdir),
                         .policy = co_await policies.for_call(call, args.escalation),
                         .session_id = call.agent.id(),
                         .on_output = [&](OutputStream stream, std::string_view bytes) { live.add(stream, bytes); },
                         .stop = call.stop};
    if (args.timeout_ms) request.timeout = Millis(static_cast<int64_t>(std::min(*args.timeout_ms, 1e12)));
    ShellResult result = co_await shell.run(std::move(request));
    if (result.exit.aborted)
      co_return fail("ABORTED", "the command was cancelled. Its output so far:\n{}", render(result));
    co_return result;
  };
  DSH_TRY(tools.add(ctx,
                    Tool<Args, ShellResult>{.name = "bash", .description = description, .run = run, .render = render}));
  return {};
}

}  // namespace

Plugin tool_bash_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
