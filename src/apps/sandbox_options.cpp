#include "apps/sandbox_options.h"

#include "plugins/network/hosts.h"

namespace dsh {

void SandboxOptions::declare(CommandLine& line) {
  line.list("add-dir", "DIR", folders, "Make this folder writable too; may be repeated.");
  line.list("allow-host", "HOST", hosts, "Let commands contact HOST, *.DOMAIN or HOST:PORT; may be repeated.");
}

Result<> SandboxOptions::apply(const Context& ctx) const {
  auto* policies = ctx.find<SandboxPolicy>();
  auto* allowed = ctx.find<AllowedHosts>();
  if (!folders.empty() && !policies) return fail("MISSING_SERVICE", "--add-dir needs the row sandbox-policy");
  if (!hosts.empty() && !allowed) return fail("MISSING_SERVICE", "--allow-host needs the row allowed-hosts");
  for (const std::string& folder : folders) DSH_TRY(policies->add_root(folder));
  for (const std::string& host : hosts) DSH_TRY(allowed->allow(host));
  return {};
}

}  // namespace dsh
