#include <algorithm>

#include "kernel/plugin.h"
#include "plugins/agent/events.h"
#include "plugins/sandbox/policy.h"
#include "plugins/subprocess/subprocess.h"
#include "plugins/world/worlds.h"

namespace dsh {
namespace {

class WorldSubprocess : public Subprocess {
 public:
  WorldSubprocess(Context& ctx, Worlds& worlds) : ctx_(ctx), worlds_(worlds) {}

  Task<ProcessExit> run(ProcessSpec spec) override {
    // The channel would replace it, and a different command would run.
    if (std::ranges::any_of(spec.argv, [](const std::string& word) { return word.contains('\0'); }))
      co_return fail("INVALID_ARGS", "a command or pattern cannot hold a NUL character");
    const Context::Hold hold(ctx_);
    const std::shared_ptr<World> world = co_await worlds_.acquire(spec.policy, spec.stop);
    const int64_t id = world->route_output(spec.on_output);
    const Finally unroute([&] { world->unroute_output(id); });

    Canceller limit(spec.stop);
    if (spec.timeout) limit.cancel_after(*spec.timeout);
    const OnStop on_lift(spec.lift_timeout, [&] { limit.clear_limit(); });
    const OnStop on_limit(limit.token(), [&] { world->notify(world::Terminate{id}); });
    world::Run request{
        id,
        spec.owner,
        {std::move(spec.argv), world->environment_for(spec.owner, std::move(spec.env)), std::move(spec.cwd)},
        spec.grace.count(),
        spec.channel != nullptr};
    SideChannel no_channel;
    SideChannel& channel = spec.channel ? *spec.channel : no_channel;
    channel.send = [&](std::string bytes) { return send(world, spec.policy, id, std::move(bytes)); };
    const Finally disconnect([&] { channel.send = nullptr; });
    ProcessExit exit =
        (co_await world->call(std::move(request), limit.token(), spec.grace, std::move(channel.opening))).value;
    exit.timed_out = limit.timed_out();
    exit.aborted = limit.token().stop_requested() && !exit.timed_out;
    co_return exit;
  }

  Task<> release(std::string owner, std::optional<SandboxMode> wider_than = {}) {
    for (const std::shared_ptr<World>& world : worlds_.open_worlds(wider_than)) {
      // If this fails the world is closed, which ends its processes too.
      std::ignore = co_await attempt(world->call_briefly(world::Release{owner}));
    }
  }

 private:
  Task<bool> send(std::shared_ptr<World> world, Policy policy, int64_t id, std::string bytes) {
    if (!co_await worlds_.is_current(*world, std::move(policy))) co_return false;
    world->notify(world::Input{id}, bytes);
    co_return true;
  }

  Context& ctx_;
  Worlds& worlds_;
};

void apply(Context& ctx, Worlds& worlds, SandboxPolicy& policies) {
  auto& subprocess = ctx.provide<Subprocess, WorldSubprocess>(ctx, worlds);
  ctx.on<AgentDisposing>([&subprocess](const AgentDisposing& event) { return subprocess.release(event.agent.id()); });
  ctx.on<SandboxNarrowed>([&](const SandboxNarrowed& event) {
    return subprocess.release(event.agent.id(), policies.for_session(event.agent.session()).mode);
  });
}

}  // namespace

Plugin subprocess_local_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
