#include "programs/dsh-world/repository_finder.h"

#include "base/os/system.h"
#include "base/text.h"

namespace dsh::world {
namespace {

constexpr int64_t clock_grain_ms = 20;

}  // namespace

RepositoryFinder::Folder RepositoryFinder::read(const std::string& path, const os::Entry& entry) {
  Folder folder{entry, entry.changed_ns / 1'000'000 + clock_grain_ms < os::now_ms()};
  const auto entries = os::list_entries(path);
  folder.is_listed = entries.has_value();
  // Git tracks nothing below a `.git`, so no repository can hide there but through a pointer, which is followed.
  const bool is_dot_git = text::lower_ascii(text::tail(path, 5)) == "/.git";
  bool has_head = false;
  bool has_store = false;
  for (const auto& [name, is_folder] : entries.value_or(std::vector<os::Listed>())) {
    const std::string lower = name.size() < 10 ? text::lower_ascii(name) : "";  // Some file systems ignore case.
    has_head = has_head || lower == "head";
    has_store = has_store || lower == "objects" || lower == "commondir";
    if (!is_folder && lower == ".git") folder.pointer = name;
    if (is_folder && (!is_dot_git || name == "modules" || name == "worktrees")) folder.subfolders.push_back(name);
  }
  folder.is_git_dir = is_dot_git || (has_head && has_store);
  return folder;
}

RepositoryFinder::Found RepositoryFinder::search(std::vector<std::string> roots) {
  Found found;
  std::unordered_map<std::string, Folder> seen;
  seen.reserve(folders_.size());
  std::vector<std::string>& pending = roots;  // Breadth first, so that the limit cuts off the deepest.
  for (size_t next = 0; next < std::min(pending.size(), max_folders); ++next) {
    const std::string path = std::move(pending[next]);
    const auto entry = os::look_at(path);
    if (!entry || entry->kind != os::EntryKind::folder || seen.contains(path)) continue;
    auto known = folders_.extract(path);
    const bool is_same = known && known.mapped().is_settled && known.mapped().entry == *entry;
    const Folder& folder =
        (is_same ? seen.insert(std::move(known)).position : seen.emplace(path, read(path, *entry)).first)->second;
    if (folder.is_git_dir) found.git_dirs.push_back(path);
    if (!folder.pointer.empty()) found.pointers.push_back(os::join_path(path, folder.pointer));
    if (!folder.is_listed) found.unlisted.push_back(path);
    for (const std::string& name : folder.subfolders) {
      if (pending.size() <= max_folders) pending.push_back(os::join_path(path, name));
    }
  }
  found.is_cut_short = pending.size() > max_folders;
  folders_ = std::move(seen);
  return found;
}

}  // namespace dsh::world
