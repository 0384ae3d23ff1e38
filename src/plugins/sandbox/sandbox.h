// The `sandbox` seam: turns a command into one that runs confined.
#pragma once

#include "base/async.h"
#include "base/describe.h"

namespace dsh {

// From narrow to wide.
enum class SandboxMode : uint8_t { read_only, workspace_write, danger_full_access };
constexpr auto names_of(SandboxMode /*tag*/) {
  return std::to_array<std::string_view>({"read-only", "workspace-write", "danger-full-access"});
}

struct Policy {
  SandboxMode mode = SandboxMode::read_only;
  std::string workspace;  // A real path.

  auto operator<=>(const Policy&) const = default;
};

struct Confined {
  std::vector<std::string> argv;
  std::string backend;
  std::vector<std::string> enforced;
  std::vector<std::string> gaps;  // What the mode promises and this backend cannot give here.
  std::vector<std::string> open;  // What the mode does not restrict at all.
  std::string footing;            // What `Sandbox::footing` gave when this was made.
};

class Sandbox {
 public:
  static constexpr std::string_view key = "sandbox";
  virtual ~Sandbox() = default;

  // Fails with SANDBOX_UNAVAILABLE rather than give back a command that would run bare in a confined mode.
  virtual Task<Confined> confine(Policy policy, std::vector<std::string> argv) = 0;
  // Opaque. Once it changes, what was confined earlier no longer keeps to the policy.
  virtual std::string footing(const Policy& /*policy*/) const { return ""; }
  // The real paths that a confined command cannot read.
  virtual std::vector<std::string> hidden_paths() const { return {}; }
};

// The path of dsh-world, which is installed beside this program.
Result<std::string> helper_program();

}  // namespace dsh
