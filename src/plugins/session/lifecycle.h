// For plugins that tie sessions to each other. Neither event reaches another process.
#pragma once

#include "kernel/modes.h"
#include "plugins/session/event.h"

namespace dsh {

// A new session's header is about to be stored, and a listener may still complete it.
struct SessionCreating : Nothing {
  static constexpr std::string_view name = "session/creating";
  using Mode = Emit;

  SessionHeader& header;
};

// Wraps a deletion, so that a listener can read the log first.
struct SessionDeleting : Nothing {
  static constexpr std::string_view name = "session/deleting";
  using Mode = Waterfall<Nothing>;

  std::string id;
};

}  // namespace dsh
