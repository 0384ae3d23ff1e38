// A git worktree for one child. It lies in the repository's git folder, and git runs in the parent's sandbox, so the
// child can write nothing that the parent could not. Failures are WORKTREE_FAILED.
#pragma once

#include "plugins/agent/agent.h"
#include "plugins/subagents/roster.h"

namespace dsh::subagents {

struct NewWorktree {
  Worktree worktree;
  std::string cwd;  // What the parent's own folder is in there.
};

// It begins with the parent's files as they are, except the ignored ones.
Task<NewWorktree> create_worktree(const Agent& parent, std::string name, Stop stop);
// Checks it out again if it has been removed.
Task<> restore_worktree(const Agent& parent, Worktree worktree, Stop stop);

// These never fail. Saves the changes as a patch, and describes that, or else what went wrong. Empty if there are none.
Task<std::string> collect_changes(const Agent& parent, Worktree worktree, Stop stop);
Task<> remove_worktree(const Agent& parent, Worktree worktree, Stop stop);

}  // namespace dsh::subagents
