// The type of terminal that runs an interactive shell.
#include "kernel/plugin.h"
#include "plugins/shell/dialect.h"
#include "plugins/terminal/terminals.h"

namespace dsh {
namespace {

enum class ShellName : uint8_t { bash, pwsh };
constexpr auto names_of(ShellName /*tag*/) { return std::to_array<std::string_view>({"bash", "pwsh"}); }

struct Config {
  std::string type = "shell";
  ShellName dialect = ShellName::bash;
  std::string path;
  std::optional<std::vector<std::string>> arguments;
  TerminalLimits limits;

  void describe(Fields& fields) {
    fields.optional("backendType", type, "The name by which the model asks for it.");
    fields.optional("shellDialect", dialect, "Chooses the default program and arguments.");
    fields.sparse("shellPath", path, "The program.");
    fields.optional("shellArgs", arguments, "By default, those that skip the user's start-up files.");
    limits.describe(fields);
  }
};

Result<> apply(Context& ctx, const Config& config, Terminals& terminals, Launch& launch) {
  using Words = std::vector<std::string>;
  const std::string program = config.path.empty() ? std::string(name_of(config.dialect)) : config.path;
  const Dialect dialect = config.dialect == ShellName::bash ? Dialect::bash(program) : Dialect::pwsh(program);
  Words argv = dialect.starter;
  std::ranges::copy(config.arguments.value_or(dialect.interactive_options), std::back_inserter(argv));
  const auto environment = [&launch](const Agent& owner) {
    Words entries = session_environment(launch, owner.id());
    // The model's commands stay out of the user's history, and the user's terminal says nothing about this one.
    entries.insert(entries.end(), {"TERM=xterm-256color", "PS1=\\$ ", "PROMPT_COMMAND=", "HISTFILE=", "TMUX=", "STY="});
    return entries;
  };
  DSH_TRY(terminals.add_type(ctx, config.type, {std::move(argv), environment, config.limits}));
  return {};
}

}  // namespace

Plugin terminal_bash_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
