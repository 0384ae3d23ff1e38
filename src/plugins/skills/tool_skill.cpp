// Shows the model which skills there are, and loads one: by the `skill` tool, or by the user's `/name`.
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/commands/commands.h"
#include "plugins/context/logged_context.h"
#include "plugins/skills/skills.h"
#include "plugins/tools/tools.h"

namespace dsh {
namespace {

constexpr size_t max_catalogue_bytes = 32 << 10;
constexpr double part_of_window = 0.1;

struct Config {
  int max_description = 500;

  void describe(Fields& fields) {
    fields.optional("catalogDescriptionMaxLength", max_description, "In the list that the model sees.").at_least(3);
  }
};

struct Args {
  std::string name;

  void describe(Fields& fields) { fields.required("name", name); }
};

struct Loaded {
  std::string name;
  std::string provider;
  std::string folder;
  std::string content;

  void describe(Fields& fields) {
    fields.required("name", name);
    fields.required("provider", provider);
    fields.sparse("resourceBase", folder);
    fields.required("content", content);
  }
};

Loaded loaded(const std::string& name, const Skill& skill) {
  return {name, skill.provider, skill.folder, skill.content};
}

std::string render(const Loaded& skill) {
  return tagged("skill", skill.name,
                fmt::format("Paths in this skill start at {}.\n\n{}", skill.folder, skill.content));
}

Task<Loaded> load(const Skills& skills, const Args& args, ToolCall& call) {
  std::vector<std::string_view> names;
  const StringMap<Skill> all = co_await skills.list(call.agent, call.stop);
  for (const auto& [name, skill] : all) {
    if (skill.for_model && name == args.name) co_return loaded(name, skill);
    if (skill.for_model) names.push_back(name);
  }
  co_return fail("SKILL_NOT_FOUND", "there is no skill \"{}\" for you to load{}", text::one_line(args.name, 100),
                 text::suggestion(args.name, names));
}

std::string catalogue_lines(const StringMap<Skill>& skills, size_t description_length) {
  std::string lines;
  for (const auto& [name, skill] : skills) {
    const std::string_view description = text::first_characters(text::trim(skill.description), description_length);
    lines +=
        fmt::format("\n- {}{}{}", name, description.empty() ? "" : ": ", text::replace_all(description, "\n", " "));
  }
  return lines;
}

Task<Notes> catalogue(const Config& config, const Skills& skills, const NoteRequest& request) {
  StringMap<Skill> all = co_await skills.list(request.agent, request.stop);
  std::erase_if(all, [](const auto& entry) { return !entry.second.for_model; });
  const size_t room = request.window.bytes(part_of_window, max_catalogue_bytes);
  std::string lines;
  // Where not all fits, the descriptions are cut alike, so that no skill is worse off for its name.
  for (auto length = static_cast<size_t>(config.max_description);; length = length * 3 / 4) {
    lines = catalogue_lines(all, length);
    if (lines.size() <= room || length == 0) break;
  }
  if (lines.size() > room) lines = lines.substr(0, lines.rfind('\n', room)) + "\n[There is no room for the others.]";
  if (lines.empty()) co_return {};
  co_return {{"skills", "Before a task that one of these skills covers, load it with the skill tool." + lines}};
}

Task<std::string> invoke(Loaded skill, CommandCall& call) {
  skill.content = text::replace_all(skill.content, "$ARGUMENTS", call.args);
  call.agent.inject(Message::from_plugin("tool-skill", "instructions", render(skill)));
  call.agent.queue(
      Message::from_user(std::string(text::trim(fmt::format("Follow the skill {}. {}", skill.name, call.args)))));
  co_return "";
}

Task<StringMap<Command>> as_commands(const Skills& skills, Agent& agent, Stop stop) {
  StringMap<Command> commands;
  for (const auto& [name, skill] : co_await skills.list(agent, std::move(stop))) {
    if (!skill.for_user) continue;
    commands[name] = {skill.description, "[task]", std::bind_front(invoke, loaded(name, skill))};
  }
  co_return commands;
}

Result<> apply(Context& ctx, const Config& config, Skills& skills, Tools& tools, LoggedContext& context,
               Commands& commands) {
  DSH_TRY(tools.add(
      ctx, Tool<Args, Loaded>{.name = "skill",
                              .description = "Load the instructions of a skill, if you were given a list of skills.",
                              .concurrency = Concurrency::parallel,
                              .run = std::bind_front(load, std::cref(skills)),
                              .render = render}));
  DSH_TRY(context.add(ctx, "skill-catalog",
                      {Refresh::each_turn, std::bind_front(catalogue, std::cref(config), std::cref(skills)),
                       "There are no skills any more."}));
  DSH_TRY(commands.add_source(ctx, "skills", std::bind_front(as_commands, std::cref(skills))));
  return {};
}

}  // namespace

Plugin tool_skill_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
