// How the shell tools tell the model what became of a command.
#pragma once

#include "plugins/shell/shell.h"

namespace dsh {

// Appends `line` as a line of its own.
void add_line(std::string& text, std::string_view line);

// Such as `exit code: 3` or `killed by signal: SIGTERM`.
std::string ending_of(const ProcessExit& exit);

std::string render_result(const ShellResult& result);

}  // namespace dsh
