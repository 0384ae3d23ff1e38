// The `apps` service: front ends register here, and the launcher runs one.
#pragma once

#include "kernel/registry.h"

namespace dsh {

struct App {
  // Returns the exit code. A failure is printed, and exits with 1. `stop` fires on SIGINT and SIGTERM.
  std::function<Task<int>(std::vector<std::string> args, Stop stop)> run;
  bool runs_despite_faults = false;  // Even if rows that the profile needs are not active.
};

struct Apps {
  static constexpr std::string_view key = "apps";
  // The name of the app that `dsh --profile P` runs. The others are commands: `dsh NAME`.
  static constexpr const char* of_profile = "";

  Registry<App> registry{"command"};
};

// Writes `dsh: message` to standard error, as text that a terminal will not obey.
void tell_user(std::string_view message);

// Writes text from a model, a tool or a user to standard output, made harmless if that is a terminal.
Result<> print_text(std::string_view text);

}  // namespace dsh
