#include "plugins/commands/commands.h"

#include "base/os/file.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/plugin.h"

namespace dsh {
namespace {

struct CommandRun {
  static constexpr std::string_view type = "command/run";
  static constexpr bool ignorable = true;

  std::string id;
  std::string name;
  std::string args;
  Source source{.kind = "user"};

  void describe(Fields& fields) {
    fields.required("commandId", id);
    fields.required("name", name);
    fields.sparse("args", args);
    fields.required("source", source);
  }
};

struct CommandDone {
  static constexpr std::string_view type = "command/done";
  static constexpr bool ignorable = true;

  std::string id;
  std::string kind;  // success or error
  std::string text;

  void describe(Fields& fields) {
    fields.required("commandId", id);
    fields.required("kind", kind);
    fields.sparse("text", text);
  }
};

Task<std::string> help(const Commands& commands, CommandCall& call) {
  std::vector<std::string> lines;
  for (const auto& [name, command] : co_await commands.list(call.agent, call.stop)) {
    lines.push_back(fmt::format("{:<30} {}", fmt::format("/{} {}", name, command->value.hint),
                                text::one_line(command->value.description, 120)));
  }
  co_return text::join(lines, "\n");
}

Result<> apply(Context& ctx) {
  auto& commands = ctx.provide<Commands>();
  DSH_TRY(commands.add(ctx, "help", {"List the commands.", "", std::bind_front(help, std::cref(commands))}));
  return {};
}

}  // namespace

Task<StringMap<Registry<Command>::Found>> Commands::list(Agent& agent, Stop stop) const {
  StringMap<Registry<Command>::Found> sourced;
  for (const auto& [source_name, unused] : sources_.visible(agent.scope())) {
    const auto source = sources_.find(agent.scope(), source_name);
    if (!source) continue;
    const Context::Hold hold(*source->owner);
    for (auto& [name, command] : co_await source->value(agent, stop))
      sourced.try_emplace(name, std::make_shared<Registry<Command>::Entry>(std::move(command), source->owner));
  }
  auto all = commands_.visible(agent.scope());
  all.merge(sourced);
  co_return all;
}

Task<std::optional<std::string>> Commands::run(Agent& agent, std::string line, Stop stop, std::string id) const {
  constexpr std::string_view wide_space = "\u3000";  // As Chinese and Japanese keyboards type it.
  line = std::string(text::trim(line));
  if (!line.starts_with('/')) co_return std::nullopt;
  if (const size_t at = line.find(wide_space); at < line.find_first_of(" \t\r\n"))
    line.replace(at, wide_space.size(), " ");
  const size_t name_end = std::min(line.find_first_of(" \t\r\n"), line.size());
  const std::string name = line.substr(1, name_end - 1);
  if (name.contains('/')) co_return std::nullopt;

  auto command = commands_.find(agent.scope(), name);
  if (!command) {
    const auto all = co_await list(agent, stop);
    if (!all.contains(name)) {
      if (added_names_.contains(name))
        co_return fail("UNKNOWN_COMMAND", "this session's preset has no command /{}; /help lists them", name);
      std::vector<std::string_view> names(added_names_.begin(), added_names_.end());
      for (const auto& [known, unused] : all) {
        if (name_end == line.size()) names.push_back(known);
      }
      const std::string hint = text::suggestion(name, names);
      if (hint.empty() || os::is_listed("/" + name)) co_return std::nullopt;
      co_return fail("UNKNOWN_COMMAND",
                     "there is no command /{}{}; /help lists them. If it is a task, put a word before it", name, hint);
    }
    command = all.at(name);
  }

  const Context::Hold hold(*command->owner);
  CommandCall call{agent, id.empty() ? os::random_uuid() : std::move(id),
                   std::string(text::trim(std::string_view(line).substr(name_end))), stop};
  agent.session().append(CommandRun{call.id, name, call.args});
  Result<std::string> said = co_await attempt(command->value.run(call));
  agent.session().append(CommandDone{call.id, said ? "success" : "error", said ? *said : said.error().message});
  co_return co_await std::move(said);
}

Plugin commands_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
