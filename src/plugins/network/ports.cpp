#include "plugins/network/ports.h"

#include "kernel/events.h"
#include "kernel/plugin.h"

namespace dsh {
namespace {

Result<int> listen_on_same_or_any(const os::Fd& socket, int port) {
  const Result<int> same = os::listen_on_loopback(socket, port);
  return same ? same : os::listen_on_loopback(socket, 0);
}

}  // namespace

SandboxPorts::SandboxPorts(Context& ctx, SandboxProxy& proxy, AllowedHosts& hosts, Worlds& worlds)
    : ctx_(ctx), proxy_(proxy), hosts_(hosts), worlds_(worlds) {
  ctx.on<WorldStarted>(std::bind_front(&SandboxPorts::on_world_started, this));
}

Task<> SandboxPorts::on_world_started(const WorldStarted& started) {
  std::erase_if(forwards_, [](const Forward& forward) { return forward.stop.stop_requested(); });
  std::vector<Forward> wanted;
  std::ranges::copy_if(forwards_, std::back_inserter(wanted),
                       [&](const Forward& each) { return each.policy == started.policy; });
  // Programs use no proxy for these.
  for (const Destination& rule : hosts_.rules()) {
    if (rule.port && rule.is_loopback()) wanted.push_back({started.policy, rule, ctx_.stop()});
  }
  for (const Forward& forward : wanted) {
    const int port = co_await listen_in(*started.world, forward);
    if (port != forward.destination.port)
      ctx_.notice(fmt::format("in the sandbox, {} is at 127.0.0.1:{}", forward.destination.text(), port));
  }
}

Task<int> SandboxPorts::listen_in(World& world, Forward forward) {
  os::Fd listener = co_await world.make_socket(os::IpVersion::v4);
  const int port = co_await listen_on_same_or_any(listener, *forward.destination.port);
  proxy_.serve(std::move(listener), std::bind_front(&SandboxPorts::leave, this, forward), forward.stop, world.ended());
  co_return port;
}

// Rules bind these connections as they do the proxy's. None says which session it is from, so nobody can be asked.
Task<> SandboxPorts::leave(Forward forward, os::Fd connection, Stop stop) {
  NetworkConnect event{nullptr, forward.destination, true, forward.policy.workspace};
  const PreToolDecision decision = co_await waterfall(ctx_.scope(), event, [] { return ready(PreToolDecision()); });
  if (decision.kind == Permit::allow || (decision.kind == Permit::ask && forward.was_chosen))
    co_return co_await proxy_.forward(std::move(forward.destination), std::move(connection), std::move(stop));
  const std::string refusal = fmt::format("{} was not contacted: {}", forward.destination.text(), decision.reason);
  if (std::exchange(last_refusal_, refusal) != refusal) ctx_.notice(refusal);
}

Task<int> SandboxPorts::forward(Policy policy, Destination destination, Stop stop) {
  if (policy.mode == SandboxMode::danger_full_access) co_return fail("USAGE", "nothing confines this session");
  const std::shared_ptr<World> world = co_await worlds_.acquire(policy, stop);
  Forward chosen{std::move(policy), std::move(destination), std::move(stop), true};
  const int port = co_await listen_in(*world, chosen);
  forwards_.push_back(std::move(chosen));
  co_return port;
}

Task<> SandboxPorts::enter(Policy policy, int port, os::Fd connection, Stop stop) {
  // Many servers take `localhost` to mean IPv6 alone.
  for (const os::IpVersion version : {os::IpVersion::v4, os::IpVersion::v6}) {
    const std::shared_ptr<World> world = worlds_.find(policy);
    if (!world) co_return;
    os::Fd server = co_await world->make_socket(version);
    if (co_await attempt(os::connect_to_loopback(server, version, port, stop)))
      co_return co_await os::relay(std::move(connection), "", std::move(server), "", stop);
  }
}

Result<int> SandboxPorts::expose(Policy policy, int port, Stop stop) {
  if (policy.mode == SandboxMode::danger_full_access) return port;
  os::Fd listener = DSH_TRY(os::make_tcp_socket(os::IpVersion::v4));
  const int outer = DSH_TRY(listen_on_same_or_any(listener, port));
  proxy_.serve(std::move(listener), std::bind_front(&SandboxPorts::enter, this, std::move(policy), port),
               std::move(stop), ctx_.stop());
  return outer;
}

namespace {

void apply(Context& ctx, SandboxProxy& proxy, AllowedHosts& hosts, Worlds& worlds) {
  ctx.provide<SandboxPorts>(ctx, proxy, hosts, worlds);
}

}  // namespace

Plugin sandbox_ports_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
