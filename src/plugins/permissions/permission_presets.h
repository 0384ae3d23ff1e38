// The `permissionPresets` service: a sandbox mode and an approval policy, chosen together by one name.
#pragma once

#include "plugins/agent/agent.h"

namespace dsh {

class PermissionPresets {
 public:
  static constexpr std::string_view key = "permissionPresets";
  virtual ~PermissionPresets() = default;

  // Fails with INVALID_VALUE, naming those that there are.
  virtual Result<> check(const std::string& name) = 0;
  virtual Task<> choose(Agent& agent, std::string name) = 0;
  // `custom` if none fits the session.
  virtual std::string current(const Agent& agent) = 0;
};

}  // namespace dsh
