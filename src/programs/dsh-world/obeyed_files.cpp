#include "programs/dsh-world/obeyed_files.h"

#include <algorithm>

#include "base/os/confine.h"
#include "base/os/system.h"
#include "base/text.h"
#include "plugins/sandbox/git_config.h"
#include "plugins/sandbox/layout.h"
#include "plugins/sandbox/project_paths.h"

namespace dsh::world {
namespace {

using namespace std::string_view_literals;

constexpr int64_t max_saved_bytes = 256 << 10;
constexpr size_t max_files_in_folder = 1000;
constexpr int max_depth = 6;
constexpr unsigned right_to_list = 0500;
constexpr unsigned right_to_rename = 0700;
constexpr std::string_view quarantine_mark = ".quarantined-";
constexpr std::string_view todo_file = "/rebase-merge/git-rebase-todo";

std::optional<std::string> content_of(const std::string& path, const os::Entry& entry) {
  Result<std::string> content = fail("TOO_LARGE", "");
  if (entry.kind == os::EntryKind::link) content = os::read_link(path);
  if (entry.kind == os::EntryKind::file && entry.size <= max_saved_bytes) {
    if (const Result<os::File> file = os::File::open_to_read(path)) content = file->read(0, max_saved_bytes);
  }
  return content ? std::optional(std::move(*content)) : std::nullopt;
}

std::vector<std::string_view> commands_in_todo(std::string_view todo) {
  std::vector<std::string_view> commands;
  while (!todo.empty()) {
    const std::string_view line = text::trim(text::take_line(todo));
    if (line.starts_with('x') || line.starts_with("exec")) commands.push_back(line);
  }
  return commands;
}

template <class Items>
bool adds_only(const Items& now, const Items& before, auto is_harmless) {
  return std::ranges::all_of(
      now, [&](const auto& item) { return is_harmless(item) || std::ranges::count(before, item) > 0; });
}

// A command may have taken away the rights that the audit needs.
void regain(const std::string& folder, unsigned rights) {
  if (const auto found = os::look_at(folder);
      found && found->kind == os::EntryKind::folder && (found->mode & rights) != rights)
    std::ignore = os::set_mode(folder, found->mode | rights);
}

Result<> put_back(const std::string& path, const os::Entry& entry, const std::optional<std::string>& content) {
  if (!content) return fail("TOO_LARGE", "no copy was kept");
  DSH_TRY(os::make_private_directories(os::parent_path(path)));
  if (entry.kind == os::EntryKind::link) return os::make_link(*content, path);
  DSH_TRY(DSH_TRY(os::File::create_private(path)).append(*content));
  return os::set_mode(path, entry.mode);
}

}  // namespace

ObeyedFiles::ObeyedFiles(Guarded guarded, std::function<void(std::string)> report)
    : guarded_(std::move(guarded)), report_(std::move(report)) {
  for (const std::string& root : guarded_.roots) watch({Group::Kind::project, root, root, true}, Author::user);
  for (const auto& [work_tree, git_dir] : guarded_.repositories) {
    watch({Group::Kind::git_dir, git_dir, work_tree, true}, Author::user);
    if (git_dir != work_tree + "/.git")
      watch({Group::Kind::pointer, work_tree + "/.git", work_tree, true}, Author::user);
  }
  discover(Author::user);
}

bool ObeyedFiles::is_inside(const std::string& path) const {
  return is_below_any(path, guarded_.roots) || std::ranges::any_of(guarded_.repositories, [&](const auto& repository) {
           return os::is_within(path, repository.git_dir);
         });
}

bool ObeyedFiles::is_fixed(const std::string& path) const {
  return std::ranges::any_of(
      groups_, [&](const auto& entry) { return entry.second.is_own && is_below_any(path, entry.second.paths); });
}

void ObeyedFiles::choose_paths(Group& group) const {
  group.paths = {group.place};
  if (group.kind == Group::Kind::project) group.paths = project_config_paths(group.place);
  if (group.kind == Group::Kind::git_dir) {
    group.paths = git::obeyed_paths({group.work_tree, group.place});
    group.paths.push_back(group.place + std::string(todo_file));
  }
  std::erase_if(group.paths, [&](const std::string& path) {
    const auto holds_root = [&](const std::string& root) { return os::is_within(root, path); };
    return !is_inside(path) || is_below_any(path, guarded_.exempt) || std::ranges::any_of(guarded_.roots, holds_root);
  });
}

void ObeyedFiles::list(const std::string& path, StringMap<os::Entry>& found, int depth) const {
  const auto entry = os::look_at(path);
  if (!entry || is_below_any(path, guarded_.exempt)) return;
  if (entry->kind == os::EntryKind::folder && depth < max_depth && !path.ends_with("/.git")) {
    regain(path, right_to_list);
    if (const auto entries = os::list_entries(path); entries && entries->size() <= max_files_in_folder) {
      for (const auto& [name, is_folder] : *entries) {
        if (!name.ends_with(".sample") && !name.contains(quarantine_mark))
          list(os::join_path(path, name), found, depth + 1);
      }
      return;
    }
  }
  found[path] = *entry;  // A folder that is too much to look through counts as one file.
}

bool ObeyedFiles::is_harmless(const Group& group, const std::string& path, const Saved& now,
                              const Saved* before) const {
  if (!now.content) return false;
  const std::string old = before ? before->content.value_or("") : "";
  if (before && before->content == now.content && before->entry.kind == now.entry.kind &&
      before->entry.mode == now.entry.mode)
    return true;
  if (group.kind == Group::Kind::pointer) {
    const auto target = git::git_dir_at(path);
    return !group.is_own && target && is_inside(*target);
  }
  if (group.kind == Group::Kind::project || now.entry.kind != os::EntryKind::file) return false;
  if (path.ends_with(todo_file))
    return adds_only(commands_in_todo(*now.content), commands_in_todo(old), [](std::string_view) { return false; });
  if (group.is_own) return false;
  if (path == group.place + "/commondir")
    return text::trim(*now.content) == "../.." && os::parent_path(group.place).ends_with("/worktrees");
  if (path != group.place + "/config" && path != group.place + "/config.worktree") return false;
  return adds_only(git::parse_config(*now.content), git::parse_config(old), [&](const git::ConfigEntry& entry) {
    if (entry.key != "core.worktree") return git::is_harmless(entry);
    return is_below_any(os::real_path(os::join_path(group.place, entry.value)).value_or("/"), guarded_.roots);
  });
}

void ObeyedFiles::quarantine(const std::string& path, const Saved* before) {
  regain(os::parent_path(path), right_to_rename);
  std::string done = "was removed";
  if (os::look_at(path)) {
    const std::string aside = fmt::format("{}{}{}", path, quarantine_mark, os::random_uuid().substr(0, 8));
    if (const Result<> moved = os::rename_entry(path, aside); !moved) {
      return report_(
          fmt::format("{} was changed, and COULD NOT be quarantined ({}). Check it before you run git or dsh there",
                      path, moved.error().message));
    }
    done = fmt::format("was {}, and is now {}", before ? "changed" : "made", aside);
  }
  const Result<> restored = before ? put_back(path, before->entry, before->content) : Result<>();
  if (before) done += restored ? "; the earlier one is back" : "; the earlier one is lost: " + restored.error().message;
  report_(fmt::format("{}, which programs outside the sandbox obey, {}", path, done));
}

bool ObeyedFiles::review(Group& group, Author author) {
  const bool is_judged = author == Author::sandbox;
  if (group.kind == Group::Kind::git_dir) {
    if (const std::string identity = os::identity_of(group.place); identity != group.identity) {
      if (group.is_own && is_judged) report_(group.place + ", the project's repository, was removed or replaced");
      if (identity.empty()) return false;
      group = {group.kind, group.place, group.work_tree, group.is_own && !is_judged};
      begin(group, author);
    }
    if (is_judged) regain(group.place, right_to_list);
  }
  StringMap<os::Entry> present;
  for (const std::string& path : group.paths) list(path, present, 0);
  // What was a pointer may now be a repository, which the next search finds.
  if (group.kind == Group::Kind::pointer && !(group.is_own && is_judged) &&
      (present.empty() || present.begin()->second.kind == os::EntryKind::folder))
    return false;

  bool has_changed = false;
  for (const auto& [path, entry] : present) {
    const auto known = group.files.find(path);
    Saved* before = known == group.files.end() ? nullptr : &known->second;
    if (before && before->entry == entry) continue;
    has_changed = true;
    if (Saved now{entry, content_of(path, entry)}; !is_judged || is_harmless(group, path, now, before)) {
      group.files[path] = std::move(now);
    } else {
      quarantine(path, before);
    }
  }
  std::erase_if(group.files, [&](const auto& file) {
    const auto& [path, saved] = file;
    if (present.contains(path)) return false;
    if (!is_judged || !group.is_own || path.ends_with(todo_file)) return true;
    quarantine(path, &saved);
    return !os::look_at(path);
  });
  if (!has_changed) return true;

  // The change may name further files.
  const std::vector<std::string> earlier = group.paths;
  choose_paths(group);
  if (group.paths != earlier && !is_judged) return review(group, author);
  if (const auto target = group.kind == Group::Kind::pointer ? git::git_dir_at(group.place) : std::nullopt)
    watch({Group::Kind::git_dir, *target, group.work_tree}, author);
  return true;
}

void ObeyedFiles::begin(Group& group, Author author) const {
  group.identity = os::identity_of(group.place);
  if (author == Author::user || group.kind != Group::Kind::git_dir) return choose_paths(group);
  // Its config is about to be judged, and until then must not name ordinary files as hooks.
  for (const std::string_view name : {"/config"sv, "/config.worktree"sv, "/commondir"sv, "/hooks"sv, todo_file})
    group.paths.push_back(group.place + std::string(name));
}

void ObeyedFiles::watch(Group group, Author author) {
  const std::pair key(group.kind, group.place);
  if (groups_.contains(key) || !is_inside(group.place)) return;
  begin(group, author);
  groups_[key] = std::move(group);
  if (!review(groups_[key], author)) groups_.erase(key);
}

void ObeyedFiles::review(Author author) {
  for (auto entry = groups_.begin(); entry != groups_.end();)
    entry = review(entry->second, author) ? std::next(entry) : groups_.erase(entry);
}

void ObeyedFiles::discover(Author author) {
  std::vector<std::string> roots = guarded_.roots;
  for (const auto& repository : guarded_.repositories) roots.push_back(repository.git_dir);
  const RepositoryFinder::Found found = finder_.search(std::move(roots));
  for (const std::string& pointer : found.pointers)
    watch({Group::Kind::pointer, pointer, os::parent_path(pointer)}, author);
  for (const std::string& git_dir : found.git_dirs)
    watch({Group::Kind::git_dir, git_dir, git_dir.ends_with("/.git") ? os::parent_path(git_dir) : git_dir}, author);
  for (const std::string& folder : found.unlisted) {
    if (unlisted_.size() < max_files_in_folder && unlisted_.insert(folder).second && author == Author::sandbox)
      report_(folder + " is unreadable, so it cannot be searched for planted repositories");
  }
  if (found.is_cut_short && !std::exchange(was_cut_short_, true))
    report_(fmt::format("only {} folders are searched for planted repositories", RepositoryFinder::max_folders));
}

}  // namespace dsh::world
