#include "plugins/sandbox/layout.h"

#include <algorithm>

#include "base/os/entry.h"
#include "base/os/tcp.h"
#include "plugins/sandbox/project_paths.h"

namespace dsh {
namespace {

using Words = std::vector<std::string>;

void add_repository(Layout& layout, const git::Repository& repository, Words& obeyed) {
  const std::string common = git::common_dir_of(repository.git_dir);
  // A planted `commondir` must not make another repository writable.
  const std::string own = os::parent_path(repository.git_dir) == common + "/worktrees" ? common : repository.git_dir;
  if (is_below_any(own, layout.hidden) && !is_below_any(own, layout.writable)) return;
  if (!is_below_any(own, layout.writable)) layout.writable.push_back(own);
  layout.guarded.repositories.push_back({repository.work_tree, repository.git_dir});
  if (own != repository.git_dir) layout.guarded.repositories.push_back({os::parent_path(own), own});

  std::ranges::copy(git::obeyed_paths(repository), std::back_inserter(obeyed));
  std::ranges::copy(git::obeyed_paths({os::parent_path(own), own}), std::back_inserter(obeyed));
  if (repository.git_dir != repository.work_tree + "/.git") obeyed.push_back(repository.work_tree + "/.git");
  // The worktrees' own folders are left to the audit, since a mount would keep git from removing them.
  for (const std::string& inner : git::inner_git_dirs(own)) {
    if (os::is_within(inner, own + "/modules")) obeyed.insert(obeyed.end(), {inner + "/config", inner + "/hooks"});
  }
}

}  // namespace

void add_if_present(Layout::Paths& paths, const std::string& path) {
  if (!os::status(path)) return;
  const Result<std::string> real = os::real_path(path);
  if (real && std::ranges::count(paths, *real) == 0) paths.push_back(*real);
}

bool is_below_any(std::string_view path, const Layout::Paths& folders) {
  return std::ranges::any_of(folders, [&](const std::string& folder) { return os::is_within(path, folder); });
}

Result<> add_projects(Layout& layout, const Policy& policy) {
  Words& roots = layout.guarded.roots = policy.further_roots;
  roots.insert(roots.begin(), policy.workspace);
  for (const std::string& root : roots) {
    if (const auto found = os::status(root); !found)
      return fail("INVALID_WORKSPACE", "a writable folder is unusable: {}", found.error().message);
    // A command may have put the link there, to be given its target.
    if (os::real_path(root) != root) return fail("INVALID_WORKSPACE", "{} has been replaced by a link", root);
    add_if_present(layout.writable, root);
  }
  Words obeyed;
  for (const std::string& root : roots) {
    std::ranges::copy(project_config_paths(root), std::back_inserter(obeyed));
    if (const auto repository = git::repository_of(root)) add_repository(layout, *repository, obeyed);
  }
  for (const std::string& path : obeyed) {
    const bool holds_a_root =
        std::ranges::any_of(roots, [&](const std::string& root) { return os::is_within(root, path); });
    if (os::real_path(path) == path && is_below_any(path, layout.writable) && !is_below_any(path, layout.hidden) &&
        !is_below_any(path, layout.read_only) && !holds_a_root)
      add_if_present(layout.read_only, path);
  }
  return {};
}

void hide_host_sockets(Layout& layout) {
  Words sockets;
  for (const std::string& path : os::bound_socket_paths()) add_if_present(sockets, path);
  std::ranges::sort(sockets);
  for (const std::string& socket : sockets) {
    if (is_below_any(socket, layout.hidden) || os::is_within(socket, "/dev")) continue;
    const std::string folder = os::parent_path(socket);
    const auto is_needed = [&](const std::string& path) { return os::is_within(path, folder); };
    const bool is_for_sockets = (folder.starts_with("/run/") || os::parent_path(folder) == "/tmp") &&
                                std::ranges::none_of(layout.writable, is_needed);
    layout.hidden.push_back(is_for_sockets ? folder : socket);
  }
}

Words mount_arguments(const Layout& layout) {
  // In order of path, so that a mount inside another comes after it. At the same path, the later one wins.
  std::multimap<std::string, Words> mounts;
  for (const std::string& path : layout.writable) mounts.emplace(path, Words{"--bind", path, path});
  for (const Layout::Paths* paths : {&layout.revealed, &layout.read_only}) {
    for (const std::string& path : *paths) mounts.emplace(path, Words{"--ro-bind", path, path});
  }
  // A folder that is a mount cannot be renamed, which would carry a guarded path away from its name.
  for (const Layout::Paths* paths : {&layout.hidden, &layout.read_only, &layout.writable}) {
    for (const std::string& path : *paths) {
      for (std::string above = os::parent_path(path); above != "/" && is_below_any(above, layout.writable);
           above = os::parent_path(above)) {
        if (!mounts.contains(above) && !is_below_any(above, layout.hidden) && !is_below_any(above, layout.read_only))
          mounts.emplace(above, Words{"--bind", above, above});
      }
    }
  }
  Words sealing;
  for (const std::string& path : layout.hidden) {
    const bool folder = os::look_at(path).value_or(os::Entry()).kind == os::EntryKind::folder;
    mounts.emplace(path, folder ? Words{"--tmpfs", path} : Words{"--ro-bind", "/dev/null", path});
    if (folder) sealing.insert(sealing.end(), {"--remount-ro", path});
  }
  Words words{"--ro-bind", "/", "/"};
  for (const auto& [path, mount] : mounts) words.insert(words.end(), mount.begin(), mount.end());
  words.insert(words.end(), sealing.begin(), sealing.end());
  words.insert(words.end(), {"--dev", "/dev", "--proc", "/proc"});
  return words;
}

}  // namespace dsh
