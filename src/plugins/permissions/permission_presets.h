// The `permissionPresets` service: a sandbox mode and an approval policy, chosen together by one name.
#pragma once

#include "plugins/agent/agent.h"
#include "plugins/sandbox/policy.h"

namespace dsh {

class PermissionPresets {
 public:
  static constexpr std::string_view key = "permissionPresets";
  virtual ~PermissionPresets() = default;

  virtual std::vector<std::string> names() = 0;
  // Fails with INVALID_VALUE, naming those that there are.
  virtual Result<> check(const std::string& name) = 0;
  virtual Task<> choose(Agent& agent, std::string name) = 0;
  // `custom` if none fits the session.
  virtual std::string current(const Agent& agent) = 0;
  // What the default preset makes of the mode that a new session would have without it.
  virtual SandboxMode first_mode(SandboxMode otherwise) = 0;
};

// What a new session in that folder gets.
Policy policy_for_new_session(const Context& ctx, const SandboxPolicy& policies, const std::string& folder);

}  // namespace dsh
