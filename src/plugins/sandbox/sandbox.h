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
  std::string workspace;                   // A real path.
  std::vector<std::string> further_roots;  // Real paths that are treated as the workspace is.
  bool host_network = false;               // For programs that the user has configured; never for the model's.

  auto operator<=>(const Policy&) const = default;
};

// What a world must look after from inside, because neither a mount nor a Landlock rule can.
struct Guarded {
  struct Repository {
    std::string work_tree;
    std::string git_dir;

    void describe(Fields& fields) {
      fields.required("workTree", work_tree);
      fields.required("gitDir", git_dir);
    }
  };

  std::vector<std::string> roots;
  std::vector<Repository> repositories;  // Those of the roots themselves.
  std::vector<std::string> exempt;       // Read-only or hidden, so a change to them is not a command's.
  StringMap<std::string> links;          // To make in the tool cache, from path to target.

  void describe(Fields& fields) {
    fields.required("roots", roots);
    fields.required("repositories", repositories);
    fields.required("exempt", exempt);
    fields.required("links", links);
  }
};

struct Confined {
  std::vector<std::string> argv;
  std::string backend;
  std::vector<std::string> enforced;
  std::vector<std::string> gaps;         // What the mode promises and this backend cannot give here.
  std::vector<std::string> open;         // What the mode does not restrict at all.
  std::vector<std::string> environment;  // Each `NAME=value`, on top of the scrubbed one.
  Guarded guarded;
  // False once a path has been made or replaced, so that the command no longer keeps to the policy.
  std::function<bool()> still_holds = [] { return true; };
};

class Sandbox {
 public:
  static constexpr std::string_view key = "sandbox";
  virtual ~Sandbox() = default;

  // Fails with SANDBOX_UNAVAILABLE rather than give back a command that would run bare in a confined mode.
  virtual Task<Confined> confine(Policy policy, std::vector<std::string> argv) = 0;
  // The real paths that a confined command cannot read.
  virtual std::vector<std::string> hidden_paths() const { return {}; }
};

// The path of dsh-world, which is installed beside this program.
Result<std::string> helper_program();

}  // namespace dsh
