#include "plugins/shell/report.h"

#include "plugins/sandbox/policy.h"

namespace dsh {

void add_line(std::string& text, std::string_view line) {
  text.append(text.empty() || text.ends_with('\n') ? "" : "\n").append(line);
}

std::string ending_of(const ProcessExit& exit) {
  return exit.signal.empty() ? fmt::format("exit code: {}", exit.exit_code.value_or(0))
                             : "killed by signal: " + exit.signal;
}

std::string render_result(const ShellResult& result) {
  std::string text = result.out.text;
  if (!result.err.text.empty()) add_line(text, "[stderr]\n" + result.err.text);
  if (text.empty()) add_line(text, "(no output)");
  if (result.sandbox && result.sandbox->denied) add_line(text, denial_note(result.sandbox->mode));
  if (result.exit.timed_out) add_line(text, fmt::format("[timed out after {}ms]", result.timeout_ms));
  if (!result.exit.signal.empty() || result.exit.exit_code.value_or(0) != 0)
    add_line(text, fmt::format("[{}]", ending_of(result.exit)));
  return text;
}

}  // namespace dsh
