#include "plugins/world/worlds.h"

#include "base/os/system.h"
#include "base/text.h"
#include "kernel/events.h"
#include "kernel/plugin.h"
#include "plugins/sandbox/environment.h"

namespace dsh {

namespace {

constexpr size_t max_kept_findings = 20;
constexpr size_t max_finding_bytes = 1000;

}  // namespace

World::World(const Context& ctx, std::unique_ptr<os::Child> child, os::Fd socket_channel)
    : ctx_(ctx),
      child_(std::move(child)),
      peer_(child_->take_stdout(), child_->take_stdin()),
      socket_channel_(std::move(socket_channel)) {
  socket_channel_.set_nonblocking();
  peer_.listen<world::Finding>([this](const world::Finding& finding, std::string_view) { note_finding(finding.text); });
  peer_.listen<world::Output>([this](const world::Output& output, std::string_view bytes) {
    if (const auto sink = sinks_.find(output.id); sink != sinks_.end() && *sink->second)
      (*sink->second)(output.stream, bytes);
  });
}

int64_t World::route_output(const OutputSink& sink) {
  sinks_[++last_id_] = &sink;
  return last_id_;
}

std::vector<std::string> World::environment_for(const std::string& owner, std::vector<std::string> entries) const {
  if (!proxy_environment || owner.empty() || !peer_.is_open()) return entries;
  return os::overriding(proxy_environment(owner), entries);
}

Task<os::Fd> World::make_socket(os::IpVersion version) {
  const Turnstile::Pass pass = co_await making_socket_->enter();
  co_await call_briefly(world::MakeSocket{version == os::IpVersion::v6});
  auto received = os::receive_fds(socket_channel_);
  if (!received || received->size() != 1) co_return fail("IO_ERROR", "the sandbox's helper sent no socket");
  co_return std::move(received->front());
}

void World::note_finding(std::string_view finding) {
  std::string line = text::one_line(text::replace_all(finding, "\n", " "), max_finding_bytes);
  ctx_.notice("sandbox: " + line);
  if (findings_.size() < max_kept_findings) findings_.push_back(std::move(line));
}

Task<std::vector<std::string>> World::take_findings() {
  std::ignore = co_await attempt(call_briefly(world::Audit()));  // A world that is lost has audited as it ended.
  co_return std::exchange(findings_, {});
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
  ended_.cancel();
  co_await peer_.join();
  co_await child_->end(patience);
  const std::string errors = child_->stderr_tail();
  for (std::string_view rest = errors; !rest.empty();) {
    if (const std::string_view line = text::take_line(rest); line.starts_with(world::last_finding_mark))
      note_finding(line.substr(world::last_finding_mark.size()));
  }
}

Task<std::shared_ptr<World>> Worlds::start(const Policy& policy) {
  const bool confined = policy.mode != SandboxMode::danger_full_access;
  Confined command =
      co_await sandbox_.confine(policy, {co_await helper_program(), confined ? "serve-confined" : "serve"});
  if (!command.gaps.empty() && std::exchange(reported_gaps_, command.gaps) != command.gaps) {
    ctx_.notice(fmt::format("the sandbox ({}) is partial here: {}", command.backend, text::join(command.gaps, "; ")));
  }
  auto [socket_channel, its_end] = co_await os::make_socket_pair();
  const os::Program program{std::move(command.argv),
                            os::overriding(scrubbed_environment(ctx_, config_.pass_env), command.environment)};
  auto world = std::make_shared<World>(ctx_, co_await os::Child::start(program, its_end), std::move(socket_channel));
  world->still_holds_ = std::move(command.still_holds);
  const Result<> prepared = co_await attempt(prepare(world, policy, std::move(command.guarded)));
  if (prepared) co_return world;
  co_await world->close();
  const std::string errors = world->child_->stderr_tail();
  co_return fail("SANDBOX_UNAVAILABLE", "the sandbox's helper did not start, so nothing was run: {}",
                 errors.empty() ? prepared.error().message : errors);
}

Task<> Worlds::prepare(std::shared_ptr<World> world, Policy policy, Guarded guarded) {
  if ((co_await world->call_briefly(world::Status())).value.version != world::protocol_version)
    co_await fail("SANDBOX_UNAVAILABLE", "it is from another release");
  if (!guarded.roots.empty()) co_await world->call_briefly(world::Guard{std::move(guarded)});
  if (policy.mode != SandboxMode::danger_full_access) co_await serial(ctx_.scope(), WorldStarted{{}, world, policy});
}

std::shared_ptr<World> Worlds::find(const Policy& policy) const {
  const auto entry = entries_.find(policy);
  return entry == entries_.end() ? nullptr : entry->second.world;
}

Task<std::shared_ptr<World>> Worlds::acquire(Policy policy, Stop stop) {
  co_await started_.until([&] { return !entries_.contains(policy) || entries_.at(policy).world; }, stop);
  Entry& entry = entries_[policy];
  entry.used = true;
  if (entry.world && entry.world->peer_.is_open() && !entry.world->still_holds_()) {
    const std::string reason = "the workspace, a store of secrets or a protected file was made or replaced";
    ctx_.notice(reason + ", so the sandbox starts again and its background commands end");
    entry.world->peer_.close(reason);
  }
  if (!entry.world || !entry.world->peer_.is_open()) {
    entry.world = nullptr;
    Result<std::shared_ptr<World>> started = co_await attempt(start(policy));
    // A path that it was to hide or protect may have gone in that very moment.
    if (!started && started.error().code == "SANDBOX_UNAVAILABLE") started = co_await attempt(start(policy));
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
