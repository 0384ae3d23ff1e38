// The bash and pwsh tools with one lasting shell for each agent.
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/agent/events.h"
#include "plugins/sandbox/policy.h"
#include "plugins/session/sessions.h"
#include "plugins/shell/live_output.h"
#include "plugins/shell/persistent_shell.h"
#include "plugins/shell/report.h"
#include "plugins/tools/tools.h"

namespace dsh {
namespace {

constexpr size_t max_command_bytes = 8 << 20;
constexpr size_t max_spill_bytes = 64 << 20;
constexpr std::string_view fresh_state = "in the workspace, without the earlier variables";

struct Config {
  int timeout_ms = 300'000;
  int grace_ms = 3000;
  int max_output_bytes = 16'000;
  std::string description;

  void describe(Fields& fields) {
    fields.optional("timeoutMs", timeout_ms, "For each command.").at_least(1);
    fields.optional("graceMs", grace_ms, "Between SIGTERM and SIGKILL.").at_least(0);
    fields.optional("maxOutputChars", max_output_bytes, "Bytes of a command's output that are shown.").at_least(16);
    fields.sparse("description", description, "Replaces the tool's description for the model.");
  }
};

struct Args {
  std::string command;
  std::string description;

  void describe(Fields& fields) {
    fields.required("command", command);
    fields.sparse("description", description, "A few words on what it does, shown to the user.");
  }
};

struct Outcome : ShellResult {
  bool restarted = false;  // Before this command, without the model having been told.
  bool shell_ended = false;

  void describe(Fields& fields) {
    ShellResult::describe(fields);
    fields.sparse("restarted", restarted);
    fields.sparse("shellEnded", shell_ended);
  }
};

std::string render(const Outcome& outcome) {
  std::string text;
  if (outcome.restarted) text = fmt::format("[the earlier shell is gone; this one started {}]\n", fresh_state);
  text += render_result(outcome);
  if (outcome.shell_ended) add_line(text, fmt::format("[the shell has ended; the next starts {}]", fresh_state));
  return text;
}

// Whether the model believes that it has a shell.
struct ShellInUse {
  static constexpr std::string_view type = "shell/persistent";
  static constexpr bool ignorable = true;

  bool open = false;

  void describe(Fields& fields) { fields.required("open", open); }
};

struct LastShell : ShellInUse {
  static constexpr std::string_view key = "persistent-shell/1";

  void apply(const SessionEvent& event) {
    if (const auto* latest = event.as<ShellInUse>()) open = latest->open;
  }
};

class Shells {
 public:
  Shells(Dialect dialect, const Config& config, Subprocess& subprocess, SpillStore& spill, SandboxPolicy& policies,
         const Launch& launch)
      : dialect_(std::move(dialect)),
        config_(config),
        subprocess_(subprocess),
        spill_(spill),
        policies_(policies),
        launch_(launch) {}

  Task<Outcome> run(const Args& args, ToolCall& call) {
    if (text::trim(args.command).empty() || args.command.contains('\0') || args.command.size() > max_command_bytes)
      co_return fail("INVALID_ARGS", "the command is empty, holds a NUL character or is over {} bytes",
                     max_command_bytes);
    LiveOutput live(call);
    const auto run_in = [&](PersistentShell& shell) {
      return shell.run(args.command, Millis(config_.timeout_ms), std::bind_front(&LiveOutput::add, &live), call.stop);
    };
    const bool was_open = (co_await call.session().view<LastShell>())->open;
    std::shared_ptr<PersistentShell> shell = shell_of(call.agent);
    std::optional<ShellResult> result;
    if (shell && shell->policy() == policies_.for_session(call.session())) result = co_await run_in(*shell);
    const bool restarted = !result && was_open;
    if (!result) {
      co_await end(call.agent.id());
      shell = shells_[call.agent.id()] = make_shell(call.agent);
      result = co_await run_in(*shell);
    }

    const Outcome outcome{std::move(result).value_or(ShellResult()), restarted, shell->has_ended()};
    if (was_open == outcome.shell_ended) call.session().append(ShellInUse{!outcome.shell_ended});
    if (outcome.exit.aborted)
      co_return fail("ABORTED", "the command was cancelled. Its output so far:\n{}", render(outcome));
    co_return outcome;
  }

  Task<> end(std::string owner) {
    if (const auto taken = shells_.extract(owner)) co_await taken.mapped()->end();
  }

  Task<> end_all() {
    while (!shells_.empty()) co_await end(shells_.begin()->first);
  }

 private:
  std::shared_ptr<PersistentShell> shell_of(const Agent& agent) const {
    const auto found = shells_.find(agent.id());
    return found == shells_.end() ? nullptr : found->second;
  }

  std::shared_ptr<PersistentShell> make_shell(const Agent& agent) const {
    const auto blank = [this, id = agent.id()] {
      return Capture(static_cast<size_t>(config_.max_output_bytes), max_spill_bytes,
                     [this, id] { return spill_.create(id, "output"); });
    };
    return std::make_shared<PersistentShell>(subprocess_, dialect_,
                                             ProcessSpec{.cwd = agent.session().header().cwd,
                                                         .env = unattended_environment(launch_, agent.id()),
                                                         .policy = policies_.for_session(agent.session()),
                                                         .owner = agent.id(),
                                                         .grace = Millis(config_.grace_ms)},
                                             blank);
  }

  Dialect dialect_;
  const Config& config_;
  Subprocess& subprocess_;
  SpillStore& spill_;
  SandboxPolicy& policies_;
  const Launch& launch_;
  StringMap<std::shared_ptr<PersistentShell>> shells_;
};

template <bool IsBash>
Result<> apply(Context& ctx, const Config& config, Tools& tools, Subprocess& subprocess, SpillStore& spill,
               SandboxPolicy& policies, Sessions& sessions, Launch& launch) {
  const Dialect dialect = IsBash ? Dialect::bash() : Dialect::pwsh();
  auto& shells = ctx.own<Shells>(dialect, config, subprocess, spill, policies, launch);
  ctx.defer_async([&shells] { return shells.end_all(); });
  ctx.on<AgentDisposing>([&shells](const AgentDisposing& event) { return shells.end(event.agent.id()); });
  sessions.project<LastShell>(ctx);

  std::string description = config.description;
  if (description.empty()) {
    description = fmt::format(
        "Run a command in a {} shell that lasts: the folder, variables and functions carry over. There is no terminal "
        "and stdin is empty. A command has {} seconds, so start servers and long work {}, with output to a file. Long "
        "output is cut in the middle and saved to a file.",
        IsBash ? "bash" : "PowerShell 7", config.timeout_ms / 1000, IsBash ? "with &" : "with Start-Process");
  }
  DSH_TRY(tools.add(ctx, Tool<Args, Outcome>{std::string(dialect.name), std::move(description), Concurrency::exclusive,
                                             std::bind_front(&Shells::run, &shells), render}));
  return {};
}

}  // namespace

Plugin tool_bash_persistent_plugin() { return define_plugin<apply<true>>({.optional = true}); }
Plugin tool_pwsh_persistent_plugin() { return define_plugin<apply<false>>({.optional = true}); }

}  // namespace dsh
