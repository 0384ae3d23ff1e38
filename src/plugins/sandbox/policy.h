// The `sandboxPolicy` service: which policy a session's tools run under, and how one call gets a wider one.
#pragma once

#include <list>
#include <unordered_map>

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

// While `holds`, a session is read-only whatever its mode, and no call can ask for more.
struct WriteBan {
  std::function<bool(const Session&)> holds;
  std::string explanation;  // For the model, when it asks all the same.
};

// The session's policy has just become narrower. What runs under a wider one must end.
struct SandboxNarrowed : Nothing {
  static constexpr std::string_view name = "sandbox/narrowed";
  using Mode = Parallel;

  Agent& agent;
};

class SandboxPolicy {
 public:
  static constexpr std::string_view key = "sandboxPolicy";

  // `mode` is what the user chose for this run, if anything.
  SandboxPolicy(const Context& ctx, std::optional<SandboxMode> mode, std::string workspace)
      : ctx_(ctx), mode_(mode), workspace_(std::move(workspace)) {}

  Policy for_folder(const std::string& cwd) const {
    return {mode_.value_or(SandboxMode::workspace_write), workspace_.empty() ? cwd : workspace_, further_roots_};
  }
  // Makes a folder writable for all sessions, as their workspaces are. Fails with INVALID_WORKSPACE.
  Result<> add_root(const std::string& path);
  // Without a choice, a session that was narrowed stays so. One that was widened does not. Bans aside.
  SandboxMode mode_of(const Session& session) const;
  // A person's choice for one session. It wins over the run's for as long as the agent lives.
  Task<> set_mode(Agent& agent, SandboxMode mode);
  void forget(const Agent& agent) { own_modes_.erase(&agent.session()); }
  Policy for_session(const Session& session) const;
  // Asks for approval if `escalation` names a mode wider than the session's.
  Task<Policy> for_call(const ToolCall& call, const Escalation& escalation) const;

  // Applies to all sessions, whichever scope `ctx` has.
  Effect add_ban(Context& ctx, WriteBan ban);

 private:
  const WriteBan* ban_on(const Session& session) const;

  const Context& ctx_;
  std::optional<SandboxMode> mode_;
  std::string workspace_;
  std::vector<std::string> further_roots_;
  std::unordered_map<const Session*, SandboxMode> own_modes_;
  std::list<WriteBan> bans_;
};

// What the model is told after the sandbox has refused something.
std::string denial_note(SandboxMode mode);

}  // namespace dsh
