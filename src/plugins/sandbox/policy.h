// The `sandboxPolicy` service: which policy a session's tools run under, and how one call gets a wider one.
#pragma once

#include "plugins/sandbox/sandbox.h"
#include "plugins/tools/tool.h"

namespace dsh {

enum class WiderMode : uint8_t { workspace_write, danger_full_access };
constexpr auto names_of(WiderMode /*tag*/) {
  return std::to_array<std::string_view>({"workspace-write", "danger-full-access"});
}

// The two arguments with which a tool's caller asks for more. Tools include them in their own.
struct Escalation {
  std::optional<WiderMode> mode;
  std::string justification;

  void describe(Fields& fields) {
    fields.optional("sandbox_permissions", mode, "Only after a sandbox denial: asks the user to allow this one call.");
    fields.sparse("justification", justification, "With sandbox_permissions: why, in one sentence.");
  }
};

class SandboxPolicy {
 public:
  static constexpr std::string_view key = "sandboxPolicy";

  SandboxPolicy(const Context& ctx, SandboxMode mode, std::string workspace)
      : ctx_(ctx), mode_(mode), workspace_(std::move(workspace)) {}

  Policy for_folder(const std::string& cwd) const { return {mode_, workspace_.empty() ? cwd : workspace_}; }
  Policy for_session(const Session& session) const { return for_folder(session.header().cwd); }
  // Asks for approval if `escalation` names a mode wider than the session's.
  Task<Policy> for_call(const ToolCall& call, const Escalation& escalation) const;

 private:
  const Context& ctx_;
  SandboxMode mode_;
  std::string workspace_;
};

// What the model is told after the sandbox has refused something.
std::string denial_note(SandboxMode mode);

}  // namespace dsh
