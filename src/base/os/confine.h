// A process gives up rights, for itself and all that it starts: Landlock, seccomp and capabilities.
#pragma once

#include <string>
#include <vector>

#include "base/error.h"

namespace dsh::os {

// All paths are real paths.
struct Confinement {
  std::vector<std::string> writable;
  std::vector<std::string> hidden;  // Files below these cannot be read, unless also below `writable` or `revealed`.
  std::vector<std::string> revealed;
  bool landlock_required = true;  // False only where mounts already enforce the paths.
  // For want of a network namespace: TCP alone, and not to privileged ports or those that the host listens on.
  bool limits_network = false;
  bool allows_unix_sockets = false;  // Even where Landlock cannot tell the host's from the command's own.
};

// The first Landlock versions with each right that matters here.
inline constexpr int landlock_abi_truncate = 3;
inline constexpr int landlock_abi_network = 4;
inline constexpr int landlock_abi_signals = 6;
inline constexpr int landlock_abi_unix_sockets = 9;

// Zero if the kernel has no Landlock.
int landlock_abi();

// Uses no Landlock feature newer than `max_abi`.
Result<> confine_self(const Confinement& confinement, int max_abi);

// Enters a nested Landlock domain, from which the parent cannot be signalled. Does nothing on older kernels.
Result<> isolate_from_parent();

// Differs once the path leads to another file or folder, from which a mount or a rule has then come off.
// Empty if it leads nowhere.
std::string identity_of(const std::string& path);

// Replaces this process with `argv`. Returns only on failure.
Failed execute(const std::vector<std::string>& argv);

}  // namespace dsh::os
