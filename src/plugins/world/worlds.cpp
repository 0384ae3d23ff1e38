#include "plugins/world/worlds.h"

#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/sandbox/environment.h"

namespace dsh {

World::World(std::unique_ptr<os::Child> child)
    : child_(std::move(child)), peer_(child_->take_stdout(), child_->take_stdin()) {
  peer_.listen<world::Output>([this](const world::Output& output, std::string_view bytes) {
    if (const auto sink = sinks_.find(output.id); sink != sinks_.end() && *sink->second)
      (*sink->second)(output.stream, bytes);
  });
}

int64_t World::route_output(const OutputSink& sink) {
  sinks_[++last_id_] = &sink;
  return last_id_;
}

Failed World::explain(Error error) {
  if (error.code != "CHANNEL_CLOSED") return Failed(std::move(error));
  peer_.close(error.message);
  return fail("TOOL_OUTCOME_UNKNOWN",
              "the sandbox's helper was lost ({}), so the outcome is unknown. The next call starts a new one.",
              error.message);
}

Task<> World::close() {
  peer_.close("it was closed");
  co_await peer_.join();
  co_await child_->end(Millis(3000));
}

Task<std::shared_ptr<World>> Worlds::start(const Policy& policy) {
  const bool confined = policy.mode != SandboxMode::danger_full_access;
  Confined command =
      co_await sandbox_.confine(policy, {co_await helper_program(), confined ? "serve-confined" : "serve"});
  if (!command.gaps.empty() && std::exchange(reported_gaps_, command.gaps) != command.gaps) {
    ctx_.notice(fmt::format("the sandbox ({}) is partial here: {}", command.backend, text::join(command.gaps, "; ")));
  }
  auto world = std::make_shared<World>(
      co_await os::Child::start({std::move(command.argv), scrubbed_environment(ctx_, config_.pass_env)}));
  world->footing_ = std::move(command.footing);
  const auto status = co_await attempt(world->call_briefly(world::Status()));
  if (status && status->value.version == world::protocol_version) co_return world;
  co_await world->close();
  co_return fail("SANDBOX_UNAVAILABLE", "the sandbox's helper did not start, so nothing was run: {}",
                 status ? "it is from another release" : world->child_->stderr_tail());
}

Task<std::shared_ptr<World>> Worlds::acquire(Policy policy, Stop stop) {
  co_await started_.until([&] { return !entries_.contains(policy) || entries_.at(policy).world; }, stop);
  Entry& entry = entries_[policy];
  entry.used = true;
  if (entry.world && entry.world->peer_.is_open() && entry.world->footing_ != sandbox_.footing(policy)) {
    const std::string reason = "the workspace or a store of secrets was made or replaced";
    ctx_.notice(reason + ", so the sandbox starts again and its background commands end");
    entry.world->peer_.close(reason);
  }
  if (!entry.world || !entry.world->peer_.is_open()) {
    entry.world = nullptr;
    Result<std::shared_ptr<World>> started = co_await attempt(start(policy));
    started_.notify();
    if (!started) {
      entries_.erase(policy);
      co_return Failed(std::move(started.error()));
    }
    entry.world = *started;
    tenders_.spawn(tend(policy, std::move(*started)));
  }
  if (stop.stop_requested()) co_return aborted();
  co_return entry.world;
}

// Closes the world when it fails, or when nobody has used it for a whole idle period.
Task<> Worlds::tend(Policy policy, std::shared_ptr<World> world) {
  const auto unused = [&] { return world->peer_.is_open() && !entries_.at(policy).used && world.use_count() == 2; };
  while (world->peer_.is_open()) {
    Canceller period;
    period.cancel_after(Millis(config_.idle_ms));
    std::ignore = co_await attempt(world->peer_.until_closed(period.token()));
    if (unused()) {
      const auto status = co_await attempt(world->call_briefly(world::Status()));
      if (status && status->value.commands == 0 && unused()) break;
    }
    if (world->peer_.is_open()) entries_.at(policy).used = false;
  }
  if (const auto entry = entries_.find(policy); entry != entries_.end() && entry->second.world == world)
    entries_.erase(entry);
  co_await world->close();
}

Task<bool> Worlds::is_current(const World& world, Policy policy) {
  co_return (co_await acquire(std::move(policy), {})).get() == &world;
}

std::vector<std::shared_ptr<World>> Worlds::open_worlds(std::optional<SandboxMode> wider_than) const {
  std::vector<std::shared_ptr<World>> worlds;
  for (const auto& [policy, entry] : entries_) {
    if (entry.world && policy.mode > wider_than) worlds.push_back(entry.world);
  }
  return worlds;
}

Task<> Worlds::close_all() {
  for (const auto& world : open_worlds()) world->peer_.close("dsh is shutting down");
  return tenders_.join();
}

namespace {

void apply(Context& ctx, const Worlds::Config& config, Sandbox& sandbox) {
  auto& worlds = ctx.provide<Worlds>(ctx, config, sandbox);
  ctx.defer_async([&worlds] { return worlds.close_all(); });
}

}  // namespace

Plugin world_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
