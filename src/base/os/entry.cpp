#include "base/os/entry.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>

namespace dsh::os {

std::optional<Entry> look_at(const std::string& path) {
  struct stat info{};
  if (lstat(path.c_str(), &info) != 0) return {};
  EntryKind kind = S_ISREG(info.st_mode) ? EntryKind::file : EntryKind::other;
  if (S_ISDIR(info.st_mode)) kind = EntryKind::folder;
  if (S_ISLNK(info.st_mode)) kind = EntryKind::link;
  return Entry{kind, info.st_mode & ALLPERMS, info.st_ino, info.st_size,
               info.st_ctim.tv_sec * 1'000'000'000 + info.st_ctim.tv_nsec};
}

Result<std::vector<Listed>> list_entries(const std::string& folder) {
  DIR* stream = opendir(folder.c_str());
  if (!stream) return errno_error(folder);
  std::vector<Listed> found;
  while (const dirent* entry = readdir(stream)) {
    const std::string_view name = entry->d_name;
    if (name == "." || name == "..") continue;
    const bool is_folder = entry->d_type == DT_UNKNOWN
                               ? look_at(join_path(folder, name)).value_or(Entry()).kind == EntryKind::folder
                               : entry->d_type == DT_DIR;
    found.push_back({std::string(name), is_folder});
  }
  closedir(stream);
  return found;
}

Result<std::string> read_link(const std::string& path) {
  std::array<char, PATH_MAX> target{};
  const ssize_t size = readlink(path.c_str(), target.data(), target.size());
  if (size < 0) return errno_error(path);
  return std::string(target.data(), static_cast<size_t>(size));
}

Result<> make_link(const std::string& target, const std::string& path) {
  return symlink(target.c_str(), path.c_str()) == 0 ? Result<>() : errno_error(path);
}

Result<> rename_entry(const std::string& from, const std::string& to) {
  return std::rename(from.c_str(), to.c_str()) == 0 ? Result<>() : errno_error(from);
}

Result<> set_mode(const std::string& path, unsigned mode) {
  return chmod(path.c_str(), mode) == 0 ? Result<>() : errno_error(path);
}

}  // namespace dsh::os
