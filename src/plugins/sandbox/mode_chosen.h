// The event that logs a session's sandbox mode.
#pragma once

#include "plugins/sandbox/sandbox.h"

namespace dsh {

struct ModeChosen {
  static constexpr std::string_view type = "sandbox/mode";
  static constexpr bool ignorable = true;

  SandboxMode mode = SandboxMode::workspace_write;
  bool for_subagent = false;

  void describe(Fields& fields) {
    fields.required("mode", mode);
    fields.sparse("forSubagent", for_subagent, "It was chosen for this subagent, and not inherited.");
  }
};

}  // namespace dsh
