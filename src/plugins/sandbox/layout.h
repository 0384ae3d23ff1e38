// Which paths a policy lets commands write, hides from them, and protects.
#pragma once

#include "plugins/sandbox/sandbox.h"

namespace dsh {

// All are real paths that exist.
struct Layout {
  using Paths = std::vector<std::string>;

  Paths writable;
  Paths hidden;
  Paths revealed;   // Readable, although below a hidden one.
  Paths read_only;  // Although below a writable one.
  Guarded guarded;
};

void add_if_present(Layout::Paths& paths, const std::string& path);
bool is_below_any(std::string_view path, const Layout::Paths& folders);

// Adds the policy's roots, their repositories, and what must not change in those. Fails with INVALID_WORKSPACE.
Result<> add_projects(Layout& layout, const Policy& policy);
// For a kernel that cannot refuse Unix sockets: hides the host's, by their folders where it can.
void hide_host_sockets(Layout& layout);

// The mounts, as bubblewrap's arguments.
std::vector<std::string> mount_arguments(const Layout& layout);

}  // namespace dsh
