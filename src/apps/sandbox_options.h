// `--add-dir` and `--allow-host`, for every front end.
#pragma once

#include "base/command_line.h"
#include "kernel/context.h"

namespace dsh {

struct SandboxOptions {
  std::vector<std::string> folders;
  std::vector<std::string> hosts;

  void declare(CommandLine& line);
  // For all sessions of this run.
  Result<> apply(const Context& ctx) const;
};

}  // namespace dsh
