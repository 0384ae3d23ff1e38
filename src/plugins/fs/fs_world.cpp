// Files through dsh-world: under the call's policy as `fs-sandbox`, or unconfined as `fs-local`.
#include "kernel/plugin.h"
#include "plugins/world/worlds.h"

namespace dsh {
namespace {

constexpr Millis time_limit{120'000};
constexpr size_t stats_per_message = 2000;  // A message over the channel's limit would end the world.

class WorldFs : public Fs {
 public:
  WorldFs(Worlds& worlds, bool confined) : worlds_(worlds), confined_(confined) {}

  bool ignores_policy() const override { return !confined_; }

  Task<std::vector<std::optional<FileInfo>>> stat(Policy policy, std::vector<std::string> paths, Stop stop) override {
    std::vector<std::optional<FileInfo>> infos;
    while (infos.size() < paths.size()) {
      const auto batch =
          std::span(paths).subspan(infos.size(), std::min(paths.size() - infos.size(), stats_per_message));
      auto reply = co_await call(policy, world::Stat{{batch.begin(), batch.end()}}, stop, "");
      reply.value.resize(batch.size());
      std::ranges::move(reply.value, std::back_inserter(infos));
    }
    co_return infos;
  }

  Task<FileSlice> read(Policy policy, std::string path, int64_t offset, size_t max_bytes, Stop stop) override {
    auto reply = co_await call(std::move(policy), world::Read{std::move(path), offset, static_cast<int64_t>(max_bytes)},
                               std::move(stop), "");
    co_return {std::move(reply.value), std::move(reply.bytes)};
  }

  Task<FileInfo> write(Policy policy, std::string path, std::string bytes, Precondition precondition,
                       Stop stop) override {
    if (bytes.size() > max_transfer_bytes)
      co_return fail("FS_TOO_LARGE", "a file can be written with at most {} bytes", max_transfer_bytes);
    auto reply =
        co_await attempt(call(policy, world::Write{path, std::move(precondition)}, std::move(stop), std::move(bytes)));
    if (reply) co_return std::move(reply->value);
    // Landlock's refusal looks like a file's own permissions, so tell them apart by what the policy allows.
    const bool allowed =
        policy.mode == SandboxMode::workspace_write && reply.error().message.starts_with(policy.workspace + "/");
    if (reply.error().code == "FS_PERMISSION_DENIED" && is_confined(policy) && !allowed)
      reply.error().code = "FS_SANDBOX_DENIED";
    co_return Failed(std::move(reply.error()));
  }

 private:
  bool is_confined(const Policy& policy) const { return confined_ && policy.mode != SandboxMode::danger_full_access; }

  template <class Method>
  RpcPeer::Replied<Method> call(Policy policy, Method params, Stop stop, std::string bytes) {
    if (!confined_) policy.mode = SandboxMode::danger_full_access;
    const std::shared_ptr<World> world = co_await worlds_.acquire(policy, stop);
    Canceller limit(stop);
    limit.cancel_after(time_limit);
    auto reply = co_await attempt(world->call(std::move(params), limit.token(), {}, std::move(bytes)));
    if (reply) co_return std::move(*reply);
    co_return fail(fs_code(reply.error().code, is_confined(policy)), "{}", reply.error().message);
  }

  static std::string fs_code(const std::string& code, bool confined) {
    if (code.starts_with("FS_") || code.starts_with("TOOL_")) return code;
    if (code == "READ_ONLY") return confined ? "FS_SANDBOX_DENIED" : "FS_PERMISSION_DENIED";
    if (code == "ALREADY_EXISTS") return "FS_STALE_VERSION";
    return code.starts_with("NOT_") || code == "PERMISSION_DENIED" ? "FS_" + code : "FS_IO_ERROR";
  }

  Worlds& worlds_;
  bool confined_;
};

template <bool Confined>
void apply(Context& ctx, Worlds& worlds) {
  ctx.provide<Fs, WorldFs>(worlds, Confined);
}

}  // namespace

Plugin fs_sandbox_plugin() { return define_plugin<apply<true>>(); }
Plugin fs_local_plugin() { return define_plugin<apply<false>>(); }

}  // namespace dsh
