// The `worlds` service: one running dsh-world for each policy in use. It backs the default fs and subprocess.
#pragma once

#include "base/rpc.h"
#include "kernel/context.h"
#include "plugins/world/protocol.h"

namespace dsh {

class World {
 public:
  // How long a world has to answer, once it has been asked to stop or has little to do.
  static constexpr Millis patience{10'000};

  explicit World(std::unique_ptr<os::Child> child);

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

 private:
  friend class Worlds;

  Failed explain(Error error);
  Task<> close();

  std::unique_ptr<os::Child> child_;
  RpcPeer peer_;
  std::string footing_;
  int64_t last_id_ = 0;
  std::unordered_map<int64_t, const OutputSink*> sinks_;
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
  // All, or those that allow more than a mode does.
  std::vector<std::shared_ptr<World>> open_worlds(std::optional<SandboxMode> wider_than = {}) const;
  Task<> close_all();

 private:
  struct Entry {
    std::shared_ptr<World> world;  // Null while it starts.
    bool used = true;              // Since the last check for idleness.
  };

  Task<std::shared_ptr<World>> start(const Policy& policy);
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
