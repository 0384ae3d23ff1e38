#include "plugins/network/proxy.h"

#include "base/bytes.h"
#include "base/os/network.h"
#include "base/os/system.h"
#include "kernel/plugin.h"
#include "plugins/agent/events.h"
#include "plugins/network/proxy_request.h"
#include "plugins/sandbox/notes.h"

namespace dsh {
namespace {

constexpr size_t max_connections = 256;  // For each listener.
constexpr size_t max_head_bytes = 64 << 10;
constexpr Millis head_limit{30'000};
constexpr Millis parting_limit{2000};
constexpr size_t max_refusals = 5;

std::string credential_of(const std::string& password) { return base64("dsh:" + password); }

// What the client is still sending is read first, or closing would reset the connection before it sees the answer.
Task<> turn_away(os::Fd connection, int status, std::string text, Stop stop) {
  co_await connection.write_some(proxy_response(status, text));
  Canceller patience(stop);
  patience.cancel_after(parting_limit);
  for (std::string ignored; co_await os::receive(connection, ignored, patience.token());) ignored.clear();
}

}  // namespace

SandboxProxy::SandboxProxy(Context& ctx, AllowedHosts& hosts) : ctx_(ctx), hosts_(hosts) {
  ctx.on<WorldStarted>(std::bind_front(&SandboxProxy::on_world_started, this));
  ctx.on<Execute>([this](Execute& event, Next<ToolResult> next) -> Task<ToolResult> {
    Owner& owner = owners_[event.call.agent.id()];
    owner.call = &event.call;
    const Finally ended([&] { owner.call = owner.call == &event.call ? nullptr : owner.call; });
    co_return co_await next();
  });
  ctx.on<PostExecute>([this](PostExecute& event, Next<PostToolDecision> next) -> Task<PostToolDecision> {
    add_sandbox_notes(event.result, take_refusals(event.call.agent.id()));
    co_return co_await next();
  });
  ctx.on<AgentDisposing>([this](const AgentDisposing& event) -> Task<> {
    if (const auto owner = owners_.extract(event.agent.id()))
      owner_of_credential_.erase(credential_of(owner.mapped().password));
    co_return;
  });
}

std::vector<std::string> SandboxProxy::take_refusals(const std::string& owner) {
  const auto found = owners_.find(owner);
  return found == owners_.end() ? std::vector<std::string>() : std::exchange(found->second.refusals, {});
}

// The password says which session a connection is for, and keeps out other users where the port is the host's.
std::vector<std::string> SandboxProxy::environment_for(int port, const std::string& owner) {
  std::string& password = owners_[owner].password;
  if (password.empty()) owner_of_credential_[credential_of(password = os::random_uuid())] = owner;
  std::vector<std::string> entries{"NO_PROXY=localhost,127.0.0.1,::1", "no_proxy=localhost,127.0.0.1,::1",
                                   "NODE_USE_ENV_PROXY=1"};
  for (const char* name : {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"})
    entries.push_back(fmt::format("{}=http://dsh:{}@127.0.0.1:{}", name, password, port));
  // Java reads none of those.
  std::string properties = "-Djdk.http.auth.tunneling.disabledSchemes=";
  for (const char* scheme : {"http", "https"}) {
    properties +=
        fmt::format(" -D{0}.proxyHost=127.0.0.1 -D{0}.proxyPort={1} -D{0}.proxyUser=dsh -D{0}.proxyPassword={2}",
                    scheme, port, password);
  }
  entries.push_back(fmt::format("GRADLE_OPTS={} {}", os::env("GRADLE_OPTS").value_or(""), properties));
  return entries;
}

Task<> SandboxProxy::on_world_started(const WorldStarted& started) {
  os::Fd listener = co_await started.world->make_socket(os::IpVersion::v4);
  const int port = co_await os::listen_on_loopback(listener, 0);
  started.world->proxy_environment = [this, port, unloaded = ctx_.stop()](const std::string& owner) {
    return unloaded.stop_requested() ? std::vector<std::string>() : environment_for(port, owner);
  };
  serve(std::move(listener), std::bind_front(&SandboxProxy::handle, this, started.policy.mode), {},
        started.world->ended());
}

void SandboxProxy::serve(os::Fd listener, Handler handler, Stop stop, Stop world) {
  ctx_.spawn([this, listener = std::move(listener), handler = std::move(handler), stop = std::move(stop),
              world = std::move(world)] -> Task<> {
    Canceller any(ctx_.stop());
    const OnStop on_stop(stop, [&] { any.cancel(); });
    const OnStop on_world_end(world, [&] { any.cancel(); });
    size_t open = 0;
    Condition closed;
    TaskScope connections([](const Error& /*the_clients_concern*/) {});
    const auto handle_one = [&](os::Fd connection) -> Task<> {
      ++open;
      const Finally count([&] {
        --open;
        closed.notify();
      });
      co_await handler(std::move(connection), any.token());
    };
    while (co_await attempt(closed.until([&] { return open < max_connections; }, any.token()))) {
      Result<os::Fd> connection = co_await attempt(os::accept_connection(listener, any.token()));
      if (!connection || any.token().stop_requested()) break;
      connections.spawn(handle_one(std::move(*connection)));
    }
    co_await connections.join();
  });
}

Task<> SandboxProxy::permit(std::string owner, SandboxMode mode, const os::Fd& connection, Destination destination,
                            std::string private_address, Stop stop) {
  const auto* agents = ctx_.find<Agents>();
  Agent* agent = agents ? agents->find(owner) : nullptr;
  if (!owners_.contains(owner) || (agent && agent->context().stop().stop_requested())) co_await aborted();
  std::optional<Context::Hold> alive;
  if (agent) alive.emplace(agent->context());
  // A question is withdrawn once nobody waits for the connection.
  Canceller wanted(stop);
  const OnStop on_disposal(agent ? agent->context().stop() : Stop(), [&] { wanted.cancel(); });
  TaskScope watching;
  watching.spawn([&] -> Task<> {
    co_await os::until_hung_up(connection, wanted.token());
    wanted.cancel();
  });
  const Result<> allowed = co_await attempt(hosts_.permit({agent, owners_[owner].call, mode, wanted.token()},
                                                          std::move(destination), std::move(private_address)));
  if (const auto found = owners_.find(owner); !allowed && found != owners_.end()) {
    std::vector<std::string>& refusals = found->second.refusals;
    if (refusals.size() < max_refusals && std::ranges::count(refusals, allowed.error().message) == 0)
      refusals.push_back(allowed.error().message);
  }
  wanted.cancel();
  co_await watching.join();
  co_await allowed;
}

// The name is allowed before it is looked up, since a look-up can carry data out too.
Task<os::Fd> SandboxProxy::dial(std::string owner, SandboxMode mode, const os::Fd& connection, Destination destination,
                                Stop stop) {
  std::string address = os::private_address_in(destination.host);
  if (address.empty()) {
    co_await permit(owner, mode, connection, destination, "", stop);
    const auto is_public = [&](const std::string& found) {
      if (os::is_public_address(found) && !os::is_local_address(found)) return true;
      if (address.empty() || os::is_local_address(found)) address = found;
      return false;
    };
    Result<os::Fd> server = co_await attempt(http_.connect({destination.host, *destination.port, is_public}, stop));
    if (server || address.empty()) co_return co_await std::move(server);
  }
  co_await permit(owner, mode, connection, destination, address, stop);
  const auto is_as_allowed = [&](const std::string& found) {
    return os::is_local_address(address) || !os::is_local_address(found);
  };
  co_return co_await http_.connect({destination.host, *destination.port, is_as_allowed, os::is_local_address(address)},
                                   stop);
}

Task<> SandboxProxy::handle(SandboxMode mode, os::Fd connection, Stop stop) {
  std::string bytes;
  Canceller patience(stop);
  patience.cancel_after(head_limit);
  while (!bytes.contains(end_of_head)) {
    if (bytes.size() > max_head_bytes) co_return co_await turn_away(std::move(connection), 431, "too long", stop);
    if (!co_await os::receive(connection, bytes, patience.token())) co_return;
  }
  Result<ProxyRequest> request = ProxyRequest::parse(std::exchange(bytes, {}));
  if (!request) co_return co_await turn_away(std::move(connection), 400, request.error().message, stop);
  const auto owner = owner_of_credential_.find(request->credential);
  if (owner == owner_of_credential_.end())
    co_return co_await turn_away(std::move(connection), 407, "use the user and password in HTTP_PROXY", stop);

  Result<os::Fd> server = co_await attempt(dial(owner->second, mode, connection, request->destination, stop));
  if (!server) {
    const int status = server.error().code == "APPROVAL_DENIED" ? 403 : 502;
    co_return co_await turn_away(std::move(connection), status, server.error().message, stop);
  }
  co_await os::relay(std::move(connection), request->is_tunnel ? "HTTP/1.1 200 Connected\r\n\r\n" : "",
                     std::move(*server), std::move(request->for_server), stop);
}

Task<> SandboxProxy::forward(Destination destination, os::Fd connection, Stop stop) {
  os::Fd server = co_await http_.connect({.host = destination.host, .port = *destination.port, .direct = true}, stop);
  co_await os::relay(std::move(connection), "", std::move(server), "", stop);
}

namespace {

void apply(Context& ctx, AllowedHosts& hosts) { ctx.provide<SandboxProxy>(ctx, hosts); }

}  // namespace

Plugin sandbox_proxy_plugin() { return define_plugin<apply>({.optional = true, .finds = {Agents::key}}); }

}  // namespace dsh
