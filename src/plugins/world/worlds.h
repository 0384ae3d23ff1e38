// The `worlds` service: one running dsh-world for each policy in use. It backs the default fs and subprocess.
#pragma once

#include "base/os/tcp.h"
#include "base/rpc.h"
#include "base/turnstile.h"
#include "kernel/context.h"
#include "plugins/world/protocol.h"

namespace dsh {

class World {
 public:
  // How long a world has to answer, once it has been asked to stop or has little to do.
  static constexpr Millis patience{10'000};

  World(const Context& ctx, std::unique_ptr<os::Child> child, os::Fd socket_channel);

  // Waits for the answer even after `stop`, so that the outcome is known. A world that then stays silent for
  // `grace` plus `patience` is closed, and its calls fail with TOOL_OUTCOME_UNKNOWN.
  template <class Method>
  RpcPeer::Replied<Method> call(Method params, Stop stop, Millis grace = {}, std::string bytes = {}) {
    Timer overdue;
    const OnStop on_stop(stop, [&] { overdue.set(grace + patience, [this] { peer_.close("it stopped answering"); }); });
    auto reply = co_await attempt(peer_.call(std::move(params), {}, std::move(bytes)));
    if (!reply) co_return explain(std::move(reply.error()));
    co_return std::move(*reply);
  }

  template <class Method>
  RpcPeer::Replied<Method> call_briefly(Method params, std::string bytes = {}) {
    std::stop_source at_once;
    at_once.request_stop();
    return call(std::move(params), at_once.get_token(), {}, std::move(bytes));
  }

  template <class Method>
  void notify(const Method& params, std::string_view bytes = {}) {
    peer_.notify(params, bytes);
  }

  int64_t new_id() { return ++last_id_; }
  // Returns an id for a command, whose output goes to `sink` until it is unrouted.
  int64_t route_output(const OutputSink& sink);
  void unroute_output(int64_t id) { sinks_.erase(id); }

  // What a program gets on top of `entries` when it runs for that agent.
  std::vector<std::string> environment_for(const std::string& owner, std::vector<std::string> entries) const;
  std::function<std::vector<std::string>(const std::string& owner)> proxy_environment;
  // A socket that listens or connects inside the world.
  Task<os::Fd> make_socket(os::IpVersion version);
  // Fires when the world has ended.
  Stop ended() const { return ended_.token(); }

  // What the audits have quarantined since the last call, for the model. The user is told at once.
  Task<std::vector<std::string>> take_findings();

 private:
  friend class Worlds;

  void note_finding(std::string_view finding);
  Failed explain(Error error);
  Task<> close();

  const Context& ctx_;
  std::unique_ptr<os::Child> child_;
  RpcPeer peer_;
  os::Fd socket_channel_;
  std::shared_ptr<Turnstile> making_socket_ = std::make_shared<Turnstile>();
  std::function<bool()> still_holds_;
  std::vector<std::string> findings_;
  Canceller ended_;
  int64_t last_id_ = 0;
  std::unordered_map<int64_t, const OutputSink*> sinks_;
};

// A confined world is about to take its first call. If a listener fails, it is closed.
struct WorldStarted : Nothing {
  static constexpr std::string_view name = "world/started";
  using Mode = Serial;

  const std::shared_ptr<World>& world;
  const Policy& policy;
};

class Worlds {
 public:
  static constexpr std::string_view key = "worlds";

  struct Config {
    std::vector<std::string> pass_env;
    int idle_ms = 300'000;

    void describe(Fields& fields) {
      fields.sparse("passEnv", pass_env, "Variables that commands get although they look like secrets.");
      fields.optional("idleMs", idle_ms, "An unused world with no processes closes after this long.").at_least(1);
    }
  };

  Worlds(Context& ctx, const Config& config, Sandbox& sandbox) : ctx_(ctx), config_(config), sandbox_(sandbox) {}

  // Starts the world if need be. It stays open while the pointer is held. Fails with SANDBOX_UNAVAILABLE.
  Task<std::shared_ptr<World>> acquire(Policy policy, Stop stop);
  // For a process that takes one command after another: false if its world has had to end, as `acquire` would find.
  Task<bool> is_current(const World& world, Policy policy);
  // Null unless it is open now.
  std::shared_ptr<World> find(const Policy& policy) const;
  // All, or those that allow more than a mode does.
  std::vector<std::shared_ptr<World>> open_worlds(std::optional<SandboxMode> wider_than = {}) const;
  Task<> close_all();

 private:
  struct Entry {
    std::shared_ptr<World> world;  // Null while it starts.
    bool used = true;              // Since the last check for idleness.
  };

  Task<std::shared_ptr<World>> start(const Policy& policy);
  Task<> prepare(std::shared_ptr<World> world, Policy policy, Guarded guarded);
  Task<> tend(Policy policy, std::shared_ptr<World> world);

  Context& ctx_;
  const Config& config_;
  Sandbox& sandbox_;
  std::map<Policy, Entry> entries_;
  std::vector<std::string> reported_gaps_;
  Condition started_;
  TaskScope tenders_;
};

}  // namespace dsh
