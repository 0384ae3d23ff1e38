// The files of a project that programs outside the sandbox obey: git's and the harness's. Calls block.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace dsh {

// Whether or not they exist. If the root holds the user's home, the shells' start-up files are among them.
std::vector<std::string> project_config_paths(const std::string& root);

namespace git {

// The real path that a `.git` is or points to, if that is a folder.
std::optional<std::string> git_dir_at(const std::string& dot_git);
// The git folder that a linked worktree's shares; for any other, itself.
std::string common_dir_of(const std::string& git_dir);

struct Repository {
  std::string work_tree;
  std::string git_dir;
};
// The one that git would use in `folder`. A pointer counts only if the other end confirms it, and a repository of the
// user's whole home does not count from below.
std::optional<Repository> repository_of(const std::string& folder);

// The git folders of its submodules and linked worktrees.
std::vector<std::string> inner_git_dirs(const std::string& git_dir);
// Its config, hooks and pointers, and what these name or link to, whether or not they exist.
std::vector<std::string> obeyed_paths(const Repository& repository);

}  // namespace git
}  // namespace dsh
