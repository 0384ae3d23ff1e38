// All that differs between bash and PowerShell.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernel/launch.h"

namespace dsh {

struct Dialect {
  static Dialect bash(std::string program = "bash");
  static Dialect pwsh(std::string program = "pwsh");

  std::vector<std::string> argv_for_script(std::string_view script) const;
  // Runs one command and exits.
  std::vector<std::string> argv_for(const std::string& command) const;

  std::string_view name;
  std::vector<std::string> starter;         // Ends with the program.
  std::vector<std::string> script_options;  // A script follows.
  std::vector<std::string> interactive_options;
  // Makes a command the script of a shell that reports its syntax errors, and exits with its status.
  std::string (*as_script)(const std::string& command) = nullptr;
  // The script that serves commands from a side channel, and what it must be sent before the first.
  std::string_view loop;
  std::string_view prelude;
};

// The variables that tell a command where it runs.
std::vector<std::string> session_environment(const Launch& launch, const std::string& session_id);
// The same where nobody is there to scroll, edit or type.
std::vector<std::string> unattended_environment(const Launch& launch, const std::string& session_id);

}  // namespace dsh
