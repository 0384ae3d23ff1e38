// Finds all that git could take for a repository, anywhere below some folders. A folder is listed again only when it
// has changed.
#pragma once

#include <unordered_map>

#include "base/os/entry.h"

namespace dsh::world {

class RepositoryFinder {
 public:
  struct Found {
    std::vector<std::string> git_dirs;
    std::vector<std::string> pointers;  // Each a `.git` that is no folder.
    std::vector<std::string> unlisted;
    bool is_cut_short = false;
  };

  static constexpr size_t max_folders = 100'000;

  Found search(std::vector<std::string> roots);

 private:
  struct Folder {
    os::Entry entry;
    bool is_settled = false;  // Its time was old enough that a further change would show.
    bool is_listed = false;
    bool is_git_dir = false;
    std::string pointer;
    std::vector<std::string> subfolders;
  };

  static Folder read(const std::string& path, const os::Entry& entry);

  std::unordered_map<std::string, Folder> folders_;
};

}  // namespace dsh::world
