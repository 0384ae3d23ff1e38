// Finds what nothing needs in a home. In doubt, a thing is needed.
#pragma once

#include "kernel/launch.h"
#include "plugins/session/sessions.h"

namespace dsh {

struct Leftover {
  std::string_view kind;
  std::string path;
  int64_t bytes = 0;
};

struct Garbage {
  std::vector<std::string> old_sessions;
  std::vector<Leftover> files;
  std::vector<std::string> kept;  // What would otherwise have gone, and why it stays.
};

// Changes nothing. With `cutoff_ms`, the sessions last changed before it are garbage too.
Task<Garbage> find_garbage(Sessions& sessions, SessionStore& store, const Launch& launch,
                           std::optional<int64_t> cutoff_ms, Stop stop);

// Leaves it, and returns false, if it has come into use since it was found. Blocks.
Result<bool> remove_leftover(const Leftover& leftover);

}  // namespace dsh
