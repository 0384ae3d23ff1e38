// The `namedAgents` service: kinds of subagent that people describe in Markdown files.
#pragma once

#include "plugins/agent/agent.h"
#include "plugins/subagents/roster.h"

namespace dsh {

struct NamedAgent {
  std::string description;
  std::string persona;
  std::string model;
  ToolFilter tools;
  bool in_worktree = false;
};

struct NamedAgents {
  static constexpr std::string_view key = "namedAgents";

  // Those of the agent's workspace and of the user, as the files are now.
  std::function<Task<StringMap<NamedAgent>>(const Agent& agent, Stop stop)> list;
};

}  // namespace dsh
