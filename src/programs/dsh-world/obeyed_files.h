// Remembers the files that git and dsh obey outside the sandbox, and undoes a command's changes to them. What it takes
// away is only renamed.
#pragma once

#include <set>

#include "plugins/sandbox/sandbox.h"
#include "programs/dsh-world/repository_finder.h"

namespace dsh::world {

// Who may have made the changes since the last look.
enum class Author : uint8_t { user, sandbox };

class ObeyedFiles {
 public:
  ObeyedFiles(Guarded guarded, std::function<void(std::string)> report);

  // Those of the repositories that are known. It is quick.
  void review(Author author);
  // Those of repositories that have appeared.
  void discover(Author author);
  // Whether no change at all is allowed to the path.
  bool is_fixed(const std::string& path) const;

 private:
  struct Saved {
    os::Entry entry;
    std::optional<std::string> content;  // Or a link's target. Nothing if it is too large.
  };
  struct Group {
    enum class Kind : uint8_t { project, git_dir, pointer };

    Kind kind = Kind::project;
    std::string place;
    std::string work_tree;
    bool is_own = false;  // Of a root itself, so that even a harmless change is undone.
    std::string identity;
    std::vector<std::string> paths;
    StringMap<Saved> files;
  };

  void watch(Group group, Author author);
  void begin(Group& group, Author author) const;
  // Returns false if the group is gone.
  bool review(Group& group, Author author);
  void choose_paths(Group& group) const;
  void list(const std::string& path, StringMap<os::Entry>& found, int depth) const;
  bool is_harmless(const Group& group, const std::string& path, const Saved& now, const Saved* before) const;
  bool is_inside(const std::string& path) const;
  void quarantine(const std::string& path, const Saved* before);

  Guarded guarded_;
  std::function<void(std::string)> report_;
  RepositoryFinder finder_;
  std::map<std::pair<Group::Kind, std::string>, Group> groups_;
  std::set<std::string> unlisted_;
  bool was_cut_short_ = false;
};

}  // namespace dsh::world
