// The command line of `dsh --profile headless`.
#pragma once

#include "apps/sandbox_options.h"
#include "plugins/budget/budget.h"

namespace dsh {

struct HeadlessOptions {
  bool latest = false;
  bool json = false;
  std::optional<std::string> resume;
  std::optional<std::string> fork;
  std::optional<int> turns;
  std::optional<std::string> model;
  std::optional<std::string> preset;
  Limits limits;
  SandboxOptions sandbox;
  std::vector<std::string> words;

  bool starts_session() const { return !latest && !resume && !fork; }
};

// Returns nothing after printing the help. Fails with USAGE.
Result<std::optional<HeadlessOptions>> parse_headless_options(std::vector<std::string> args);

}  // namespace dsh
