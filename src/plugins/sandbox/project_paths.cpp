#include "plugins/sandbox/project_paths.h"

#include <algorithm>

#include "base/os/entry.h"
#include "base/os/system.h"
#include "base/text.h"
#include "plugins/sandbox/git_config.h"

namespace dsh {
namespace {

constexpr size_t max_file_bytes = 1 << 20;
constexpr size_t max_config_files = 32;
constexpr size_t max_inner_git_dirs = 200;

std::string read_small(const std::string& path) {
  const Result<os::File> file = os::File::open_to_read(path);
  return file ? file->read(0, max_file_bytes).value_or("") : "";
}

std::string resolved(const std::string& base, std::string_view path) {
  return os::real_path(os::join_path(base, text::trim(path))).value_or("");
}

void add_with_target(std::vector<std::string>& paths, const std::string& path) {
  for (const std::string& each : {os::normal_path(path), os::real_path(path).value_or(path)}) {
    if (std::ranges::count(paths, each) == 0) paths.push_back(each);
  }
}

}  // namespace

std::vector<std::string> project_config_paths(const std::string& root) {
  std::vector<std::string> paths;
  for (const char* name : {".dsh", ".mcp.json", ".codex/config.toml", ".codex/hooks.json", ".claude/settings.json",
                           ".claude/settings.local.json"})
    add_with_target(paths, os::join_path(root, name));
  const std::string home = resolved("/", os::user_home());
  if (!os::is_within(home, root)) return paths;
  for (const char* name : {".profile", ".bashrc", ".bash_profile", ".bash_login", ".zshrc", ".zshenv", ".zprofile",
                           ".config/fish/config.fish", ".gitconfig", ".config/git/config"})
    add_with_target(paths, os::join_path(home, name));
  return paths;
}

namespace git {
namespace {

bool confirms(const Repository& repository) {
  const std::string dot_git = repository.work_tree + "/.git";
  if (repository.git_dir == dot_git) return true;
  if (resolved(repository.git_dir, read_small(repository.git_dir + "/gitdir")) == dot_git)
    return os::parent_path(repository.git_dir) == common_dir_of(repository.git_dir) + "/worktrees";
  return std::ranges::any_of(parse_config(read_small(repository.git_dir + "/config")), [&](const ConfigEntry& entry) {
    return entry.key == "core.worktree" && resolved(repository.git_dir, entry.value) == repository.work_tree;
  });
}

}  // namespace

std::optional<std::string> git_dir_at(const std::string& dot_git) {
  const std::string pointer = read_small(dot_git);
  const std::string target =
      pointer.starts_with("gitdir: ") ? resolved(os::parent_path(dot_git), pointer.substr(8)) : resolved("/", dot_git);
  const auto found = os::look_at(target);
  return found && found->kind == os::EntryKind::folder ? std::optional(target) : std::nullopt;
}

std::string common_dir_of(const std::string& git_dir) { return resolved(git_dir, read_small(git_dir + "/commondir")); }

std::optional<Repository> repository_of(const std::string& folder) {
  const std::string home = resolved("/", os::user_home());
  for (std::string tree = folder; tree != "/" && (tree == folder || !os::is_within(home, tree));
       tree = os::parent_path(tree)) {
    if (!os::look_at(tree + "/.git")) continue;
    const Repository found{tree, git_dir_at(tree + "/.git").value_or("")};
    return !found.git_dir.empty() && confirms(found) ? std::optional(found) : std::nullopt;
  }
  return {};
}

std::vector<std::string> inner_git_dirs(const std::string& git_dir) {
  std::vector<std::string> found;
  // A submodule's name may have slashes.
  std::vector<std::string> pending{git_dir + "/modules", git_dir + "/worktrees"};
  for (size_t next = 0; next < pending.size() && next < max_inner_git_dirs; ++next) {
    const std::string folder = pending[next];
    if (os::look_at(folder).value_or(os::Entry()).kind != os::EntryKind::folder) continue;
    const bool is_git_dir = os::look_at(folder + "/HEAD").has_value();
    if (is_git_dir) found.push_back(folder);
    for (const os::Listed& entry : os::list_entries(folder).value_or(std::vector<os::Listed>())) {
      if (entry.is_folder && (!is_git_dir || entry.name == "modules")) pending.push_back(folder + '/' + entry.name);
    }
  }
  return found;
}

std::vector<std::string> obeyed_paths(const Repository& repository) {
  const auto& [work_tree, git_dir] = repository;
  std::vector<std::string> paths;
  for (const char* name : {"config", "config.worktree", "commondir"}) add_with_target(paths, git_dir + '/' + name);
  std::vector<std::string> hook_folders{git_dir + "/hooks"};

  const std::string home = os::user_home();
  std::vector<std::string> configs{common_dir_of(git_dir) + "/config", git_dir + "/config.worktree",
                                   home + "/.gitconfig",
                                   os::env("XDG_CONFIG_HOME").value_or(home + "/.config") + "/git/config"};
  for (size_t next = 0; next < configs.size() && next < max_config_files; ++next) {
    add_with_target(paths, configs[next]);
    for (const auto& [key, value] : parse_config(read_small(configs[next]))) {
      if (value.empty()) continue;
      if (key == "include.path" || (key.starts_with("includeif.") && key.ends_with(".path"))) {
        configs.push_back(os::join_path(os::parent_path(configs[next]), os::expand_home(value)));
      } else if (key == "core.hookspath") {
        std::string folder = os::normal_path(os::join_path(work_tree, os::expand_home(value)) + "/.");
        folder.pop_back();
        // Husky's hooks only call the scripts one level up.
        hook_folders.push_back(folder.ends_with("/_") ? os::parent_path(folder) : folder);
      }
    }
  }
  for (const std::string& folder : hook_folders) {
    if (os::is_within(work_tree, folder)) continue;  // That would be the whole project.
    add_with_target(paths, folder);
    for (const std::string& hook : os::list_directory(folder)) {
      const std::string path = os::join_path(folder, hook);
      if (!hook.ends_with(".sample") && os::read_link(path)) add_with_target(paths, path);
    }
  }
  return paths;
}

}  // namespace git
}  // namespace dsh
