// The `commands` service: what a person can type after a slash, in any front end.
#pragma once

#include <set>

#include "kernel/registry.h"
#include "plugins/agent/agent.h"

namespace dsh {

struct CommandCall {
  Agent& agent;
  std::string id;
  std::string args;  // What follows the name, trimmed.
  Stop stop;
};

struct Command {
  std::string description;
  std::string hint;  // Its arguments, such as `[focus]`.
  // Returns what to tell the person. To set the model to work, it queues a message.
  std::function<Task<std::string>(CommandCall& call)> run;
};

// Commands that depend on the agent, such as those in its workspace's files.
using CommandSource = std::function<Task<StringMap<Command>>(Agent& agent, Stop stop)>;

class Commands {
 public:
  static constexpr std::string_view key = "commands";

  Result<Effect> add(Context& ctx, std::string name, Command command) {
    added_names_.insert(name);
    return commands_.add(ctx, std::move(name), std::move(command));
  }
  // An added command wins over a source's of the same name, so a project cannot redefine one.
  Result<Effect> add_source(Context& ctx, std::string name, CommandSource source) {
    return sources_.add(ctx, std::move(name), std::move(source));
  }

  Task<StringMap<Registry<Command>::Found>> list(Agent& agent, Stop stop) const;
  // Runs `/name args`, and logs it. Returns nothing if the line is not a command but text for the model, as
  // `/usr/bin is full` is. Fails as the command does, or with UNKNOWN_COMMAND for a near miss or a command of
  // another preset: as a task, `/plna this` would be carried out. An empty `id` is made up.
  Task<std::optional<std::string>> run(Agent& agent, std::string line, Stop stop, std::string id = {}) const;

 private:
  Registry<Command> commands_{"command"};
  Registry<CommandSource> sources_{"source of commands"};
  std::set<std::string> added_names_;  // In any scope.
};

}  // namespace dsh
