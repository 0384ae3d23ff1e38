#include "plugins/subagents/named_agents.h"

#include "base/os/file.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/context/logged_context.h"
#include "plugins/context/text_files.h"

namespace dsh {
namespace {

constexpr size_t max_name_bytes = 64;
constexpr size_t max_description_bytes = 500;
constexpr size_t max_catalogue_bytes = 16'000;
constexpr double catalogue_part_of_window = 0.02;

// Claude Code's names for tools, where they differ from ours by more than case.
constexpr auto counterparts = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"agent", "subagent*"},
    {"askuserquestion", "ask_user_question"},
    {"bash", "job_*"},
    {"bash", "pwsh"},
    {"bash", "terminal_*"},
    {"edit", "str_replace_editor"},
    {"multiedit", "edit"},
    {"read", "read_image"},
    {"task", "subagent*"},
    {"todowrite", "todo_write"},
    {"webfetch", "web_fetch"},
    {"websearch", "web_search"},
});
// Claude Code's, which name no model here.
constexpr auto model_aliases = std::to_array<std::string_view>({"inherit", "haiku", "sonnet", "opus"});

struct FrontMatter {
  std::string name;
  std::string description;
  Json tools;
  Json disallowed_tools;
  std::string model;
  std::string isolation;

  void describe(Fields& fields) {
    fields.sparse("name", name);
    fields.required("description", description);
    fields.sparse("tools", tools);
    fields.sparse("disallowedTools", disallowed_tools);
    fields.sparse("model", model);
    fields.sparse("isolation", isolation);
  }
};

// `Bash(git:*)` allows part of a tool, which a filter cannot. So it allows nothing, and denies the whole.
Result<std::vector<std::string>> tool_patterns(const Json& listed, bool denies) {
  const std::string joined = listed.is_string() ? std::string(string_of(listed))
                                                : text::join(DSH_TRY(from_json<std::vector<std::string>>(listed)), ",");
  std::vector<std::string> patterns;
  for (std::string_view rest = joined; !rest.empty();) {
    const std::string_view name = rest.substr(0, rest.find_first_of(", \t\n("));
    rest = text::trim(rest.substr(name.size()));
    const bool is_part = rest.starts_with('(');
    if (is_part) text::take_until(rest, ')');
    if (rest.starts_with(',')) rest.remove_prefix(1);
    if (name.empty() || (is_part && !denies)) continue;
    const std::string lower = text::lower_ascii(name);
    patterns.insert(patterns.end(), {std::string(name), lower});
    for (const auto& [theirs, ours] : counterparts) {
      if (theirs == lower) patterns.emplace_back(ours);
    }
  }
  return patterns;
}

Result<> add_agent(StringMap<NamedAgent>& agents, const std::string& path, std::string_view default_name,
                   std::string_view text) {
  Markdown file = DSH_TRY(parse_markdown(text, path));
  if (file.front_matter.is_null())
    return fail("INVALID_VALUE", "it does not start with front matter that gives a description");
  const FrontMatter about = DSH_TRY(from_json<FrontMatter>(file.front_matter));
  NamedAgent agent{text::one_line(about.description, max_description_bytes), std::string(text::trim(file.body))};
  if (std::ranges::count(model_aliases, about.model) == 0) agent.model = about.model;
  if (!about.tools.is_null()) agent.tools.allow = DSH_TRY(tool_patterns(about.tools, false));
  if (!about.disallowed_tools.is_null()) agent.tools.deny = DSH_TRY(tool_patterns(about.disallowed_tools, true));
  agent.in_worktree = about.isolation == "worktree";
  agents.try_emplace(text::one_line(about.name.empty() ? default_name : about.name, max_name_bytes), std::move(agent));
  return {};
}

// The first that has a name wins.
Task<StringMap<NamedAgent>> list(TextFiles& files, const Launch& launch, const Agent& agent, Stop stop) {
  const std::string project = project_root(agent.session().header().cwd);
  StringMap<NamedAgent> agents;
  for (const std::string& folder : {project + "/.dsh/agents", project + "/.claude/agents", launch.home + "/agents",
                                    os::expand_home("~/.claude/agents")}) {
    for (const std::string& entry : os::list_directory(folder)) {
      if (entry.starts_with('.') || entry == "README.md" || !entry.ends_with(".md")) continue;
      const std::string path = os::join_path(folder, entry);
      const auto text = co_await files.read(agent, path, stop);
      if (!text) continue;
      const Result<> added = add_agent(agents, path, entry.substr(0, entry.rfind('.')), *text);
      if (!added) files.skip(path, added.error().message);
    }
  }
  co_return agents;
}

Task<Notes> catalogue(const NamedAgents& named, const NoteRequest& request) {
  std::string lines;
  for (const auto& [name, agent] : co_await named.list(request.agent, request.stop)) {
    const bool has_room = lines.size() < request.window.bytes(catalogue_part_of_window, max_catalogue_bytes);
    lines += has_room ? fmt::format("\n- {}: {}", name, agent.description) : "\n- " + name;
  }
  if (lines.empty()) co_return {};
  co_return {{"agents", "For a task that one of these agents covers, give its name to the subagent tool." + lines}};
}

Result<> apply(Context& ctx, TextFiles& files, LoggedContext& context, Launch& launch) {
  const auto& named = ctx.provide<NamedAgents>(std::bind_front(list, std::ref(files), std::cref(launch)));
  DSH_TRY(context.add(
      ctx, "named-agents",
      {Refresh::each_turn, std::bind_front(catalogue, std::cref(named)), "There are no named agents any more."}));
  return {};
}

}  // namespace

Plugin named_agents_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
