// Just enough of git's config format to tell whether a file can make git run a program.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dsh::git {

struct ConfigEntry {
  std::string key;  // Such as `remote.origin.url`, in lower case. Empty for a line that is not understood.
  std::string value;

  bool operator==(const ConfigEntry&) const = default;
};

std::vector<ConfigEntry> parse_config(std::string_view text);

// True only for what init, clone and everyday commands write. `core.worktree` is for the caller to judge.
bool is_harmless(const ConfigEntry& entry);

}  // namespace dsh::git
