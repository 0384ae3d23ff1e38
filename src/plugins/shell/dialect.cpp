#include "plugins/shell/dialect.h"

#include "base/embedded.h"
#include "base/text.h"

namespace dsh {
namespace {

// Parsed from a string, since PowerShell 7.6 exits without a word if the script of -Command has a syntax error.
std::string as_pwsh_script(const std::string& command) {
  std::string quoted = command;
  for (const char* quote : {"'", "\u2018", "\u2019", "\u201a", "\u201b"})
    quoted = text::replace_all(quoted, quote, fmt::format("{0}{0}", quote));
  return fmt::format(
      "$__dshCommand = '{}'; try {{ $null = [scriptblock]::Create($__dshCommand) }} "
      "catch {{ [Console]::Error.WriteLine($_.Exception.GetBaseException().Message); exit 1 }}; "
      R"(. ([scriptblock]::Create($__dshCommand + "`n`n" + 'if (-not $?) {{ exit ($LASTEXITCODE ? $LASTEXITCODE : 1) }}')))",
      quoted);
}

}  // namespace

Dialect Dialect::bash(std::string program) {
  // One line, so that bash's messages count lines from the command's first. The inner loop takes a stray `break`.
  return {.name = "bash",
          .starter = {std::move(program)},
          .script_options = {"-c", "--"},
          .interactive_options = {"--noprofile", "--norc", "-i"},
          .loop = R"(read -r -d '' -u 3 && eval "$REPLY" && while __dsh_next; do for _ in 1; do )"
                  R"(builtin eval -- "$__dsh_command" </dev/null >&41 2>&1 40<&- 41>&-; done; done)",
          .prelude = embedded_file("config/shells/persistent.bash").value()};
}

Dialect Dialect::pwsh(std::string program) {
  return {.name = "pwsh",
          .starter = {"bash", "-c", std::string(embedded_file("config/shells/start-pwsh.bash").value()), "bash",
                      std::move(program)},
          .script_options = {"-NoLogo", "-NoProfile", "-NonInteractive", "-Command"},
          .interactive_options = {"-NoLogo", "-NoProfile"},
          .as_script = as_pwsh_script,
          .loop = embedded_file("config/shells/persistent.ps1").value()};
}

std::vector<std::string> Dialect::argv_for_script(std::string_view script) const {
  std::vector<std::string> argv = starter;
  argv.insert(argv.end(), script_options.begin(), script_options.end());
  argv.emplace_back(script);
  return argv;
}

std::vector<std::string> Dialect::argv_for(const std::string& command) const {
  return argv_for_script(as_script ? as_script(command) : command);
}

std::vector<std::string> session_environment(const Launch& launch, const std::string& session_id) {
  return {"DSH_SHELL=1", "DSH_HOME=" + launch.home, "DSH_SESSION_ID=" + session_id, "POWERSHELL_TELEMETRY_OPTOUT=1",
          "POWERSHELL_UPDATECHECK=Off"};
}

std::vector<std::string> unattended_environment(const Launch& launch, const std::string& session_id) {
  std::vector<std::string> entries = session_environment(launch, session_id);
  entries.insert(entries.end(), {"NO_COLOR=1", "TERM=dumb", "PAGER=cat", "GIT_PAGER=cat", "EDITOR=false",
                                 "VISUAL=false", "GIT_EDITOR=true", "GIT_TERMINAL_PROMPT=0"});
  return entries;
}

}  // namespace dsh
