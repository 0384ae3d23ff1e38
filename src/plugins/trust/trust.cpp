#include "plugins/trust/trust.h"

#include "base/bytes.h"
#include "base/os/file.h"
#include "base/os/private_file.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/agent/events.h"
#include "plugins/trust/project_patch.h"

namespace dsh {
namespace {

constexpr size_t max_record_bytes = 1 << 20;

TrustRecord read_record(const std::string& path) {
  const Json written = parse_json(os::read_file(path, max_record_bytes).value_or("")).value_or(Json());
  return from_json<TrustRecord>(written).value_or(TrustRecord());
}

void apply(Context& ctx, Launch& launch) {
  ctx.provide<ProjectTrust>(launch.home);
  ctx.on<AgentCreated>([&ctx, &launch, last = std::make_shared<std::string>()](const AgentCreated& created) {
    const std::string& workspace = created.agent.session().header().cwd;
    if (workspace == launch.cwd || std::exchange(*last, workspace) == workspace) return;
    if (has_project_patch(workspace, launch.home))
      ctx.notice(
          fmt::format("{}/{} is not used, because dsh was started in another folder", workspace, project_patch_path));
  });
}

}  // namespace

std::string ProjectPart::digest() const {
  std::string digests;
  for (const auto& [path, bytes] : content) digests += sha256_hex(path) + sha256_hex(bytes);
  return sha256_hex(digests);
}

std::string ProjectTrust::path_for(const std::string& folder) const {
  return fmt::format("{}/{}.json", records_, sha256_hex(folder));
}

bool ProjectTrust::trusts(const std::string& folder, const ProjectPart& part) const {
  return read_record(path_for(folder)).digests[part.name] == part.digest();
}

bool ProjectTrust::knows(const std::string& folder, const std::string& part_name) const {
  return read_record(path_for(folder)).digests.contains(part_name);
}

Result<> ProjectTrust::grant(const std::string& folder, std::span<const ProjectPart> parts) const {
  TrustRecord record{folder};
  for (const ProjectPart& part : parts) record.digests[part.name] = part.digest();
  return os::publish_private_file(path_for(folder), to_json_text(record) + '\n');
}

Result<> ProjectTrust::revoke(const std::string& folder) const {
  if (!os::is_listed(path_for(folder))) return fail("NOT_FOUND", "nothing of {} is trusted", folder);
  return os::remove_tree(path_for(folder));
}

std::vector<TrustRecord> ProjectTrust::list() const {
  std::vector<TrustRecord> records;
  for (const std::string& name : os::list_directory(records_)) {
    if (TrustRecord record = read_record(os::join_path(records_, name)); !record.folder.empty())
      records.push_back(std::move(record));
  }
  return records;
}

Plugin project_trust_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
