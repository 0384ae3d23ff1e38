// The user's own commands: a Markdown file holds a prompt, and its name is the command's.
#include "base/os/file.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/commands/commands.h"
#include "plugins/context/text_files.h"

namespace dsh {
namespace {

constexpr int most_subfolder_levels = 2;

// Split at white space outside double quotes.
std::vector<std::string> words_of(std::string_view args) {
  std::vector<std::string> words;
  while (!(args = text::trim(args)).empty()) {
    const bool quoted = args.starts_with('"');
    args.remove_prefix(quoted ? 1 : 0);
    words.emplace_back(args.substr(0, args.find_first_of(quoted ? "\"" : " \t\r\n")));
    args.remove_prefix(std::min(words.back().size() + 1, args.size()));
  }
  return words;
}

// In one pass, so that an argument that looks like a placeholder stays as it is.
std::string fill_in(std::string_view prompt, const std::string& args) {
  constexpr std::string_view all = "$ARGUMENTS";
  const std::vector<std::string> words = words_of(args);
  const auto is_digit = [](std::string_view rest, size_t at) {
    return at < rest.size() && rest[at] >= '0' && rest[at] <= '9';
  };
  std::string filled;
  bool used_args = false;
  while (!prompt.empty()) {
    const size_t word = prompt.starts_with('$') && is_digit(prompt, 1) && !is_digit(prompt, 2)
                            ? static_cast<size_t>(prompt[1] - '0')
                            : 0;
    if (prompt.starts_with(all)) {
      filled += args;
      prompt.remove_prefix(all.size());
      used_args = true;
    } else if (word > 0 && word <= words.size()) {
      filled += words[word - 1];
      prompt.remove_prefix(2);
      used_args = true;
    } else {
      filled += prompt.front();
      prompt.remove_prefix(1);
    }
  }
  return used_args || args.empty() ? filled : filled + "\n\n" + args;
}

Result<Command> command_from(std::string_view text, const std::string& path) {
  Markdown file = DSH_TRY(parse_markdown(text, path));
  if (file.body.empty()) return fail("INVALID_COMMAND", "it holds no prompt");
  const std::string_view description = string_of(member(file.front_matter, "description"));
  return Command{std::string(description.empty() ? file.body : description),
                 std::string(string_of(member(file.front_matter, "argument-hint"))),
                 [prompt = file.body](CommandCall& call) -> Task<std::string> {
                   call.agent.queue(Message::from_user(fill_in(prompt, call.args)));
                   co_return "";
                 }};
}

struct CommandFolders {
  TextFiles& files;
  const Launch& launch;

  Task<StringMap<Command>> list(Agent& agent, Stop stop) const {
    StringMap<Command> commands;
    const std::string project = project_root(agent.session().header().cwd);
    for (const std::string& folder : {project + "/.dsh/commands", project + "/.claude/commands",
                                      launch.home + "/commands", os::expand_home("~/.claude/commands")}) {
      co_await add_from(agent, folder, "", commands, stop);
    }
    co_return commands;
  }

  // The file git/sync.md is the command git:sync.
  Task<> add_from(const Agent& agent, std::string folder, std::string prefix, StringMap<Command>& commands,
                  Stop stop) const {
    for (const std::string& entry : os::list_directory(folder)) {
      const std::string path = os::join_path(folder, entry);
      if (entry.starts_with('.')) continue;
      if (!entry.ends_with(".md")) {
        if (std::ranges::count(prefix, ':') < most_subfolder_levels)
          co_await add_from(agent, path, prefix + entry + ':', commands, stop);
      } else if (const auto text = co_await files.read(agent, path, stop)) {
        Result<Command> command = command_from(*text, path);
        if (!command) files.skip(path, command.error().message);
        if (command)
          commands.try_emplace(text::replace_all(prefix + entry.substr(0, entry.rfind('.')), " ", "-"),
                               std::move(*command));
      }
    }
  }
};

Result<> apply(Context& ctx, Commands& commands, TextFiles& files, Launch& launch) {
  DSH_TRY(commands.add_source(ctx, "files", std::bind_front(&CommandFolders::list, CommandFolders{files, launch})));
  return {};
}

}  // namespace

Plugin command_files_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
