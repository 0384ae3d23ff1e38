#include "plugins/host/host.h"

#include "base/os/file.h"
#include "base/os/limits.h"
#include "base/os/system.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/agent/lineage.h"
#include "plugins/model_choice/chosen_model.h"
#include "plugins/permissions/permission_presets.h"
#include "plugins/subagents/subagents.h"
#include "plugins/title/title.h"

namespace dsh {
namespace {

// A working session has a lock, a log and a connection, and its commands have pipes.
constexpr size_t wanted_open_files = 1 << 16;

Result<> check_same(std::string_view what, const std::string& wanted, const std::string& stored) {
  if (wanted.empty() || wanted == stored) return {};
  return fail("SESSION_MISMATCH", "this session exists with the {} {}, and keeps it", what, stored);
}

Result<> check_matches(const OpenRequest& request, const SessionHeader& header) {
  DSH_TRY(check_same("workspace", request.cwd, header.cwd));
  return check_same("preset", request.preset, header.preset());
}

}  // namespace

SessionHost::SessionHost(const HostServices& services, Needs needs) : services_(services), needs_(std::move(needs)) {
  // An agent's own listeners would miss the end of its last turn.
  services_.ctx.on<SessionAppended>([this](const SessionAppended& appended) {
    if (auto* hosted = find_open(appended.session.id())) hosted->on_event(appended.event);
    if (appended.event.type == logged::Title::type) announce_activity();
  });
  services_.ctx.on<AgentStatusChanged>([this](const AgentStatusChanged& changed) {
    if (auto* hosted = find_open(changed.agent.id())) hosted->on_status(changed.status);
    announce_activity();
  });
  services_.ctx.on<SubagentStarted>([this](const SubagentStarted& /*event*/) { announce_activity(); });
  services_.ctx.on<SubagentEnded>([this](const SubagentEnded& /*event*/) { announce_activity(); });
  services_.ctx.on<AgentCreated>([this](const AgentCreated& created) {
    if (!delegator_of(created.agent)) return;
    if (auto* root = find_open(root_of(created.agent).id())) root->answer_for(created.agent.context());
  });
}

void SessionHost::announce_activity() const { emit(services_.ctx.scope(), HostActivity()); }

HostedSession* SessionHost::find_open(std::string_view id) const {
  const auto found = open_.find(id);
  return found == open_.end() ? nullptr : found->second.get();
}

std::optional<AgentStatus> SessionHost::status_of(std::string_view id) const {
  const Agent* agent = needs_.agents.find(id);
  return agent ? std::optional(agent->status()) : std::nullopt;
}

Result<CallConfig> SessionHost::default_model(const ModelChoice& choice) const {
  return choice.over(needs_.default_model.get(), services_.llm, services_.ctx.scope());
}

Result<std::string> SessionHost::workspace(const std::string& path) const {
  const std::string full = os::join_path(needs_.launch_cwd, path);
  if (const auto status = os::status(full); path.contains('\0') || !status || status->kind != os::FileKind::directory)
    return fail("INVALID_WORKSPACE", "the workspace {} is not a folder", full);
  return os::real_path(full);
}

Task<Turnstile::Pass> SessionHost::enter(std::string id, Stop stop) {
  struct Listed : Turnstile {
    Listed(SessionHost& host, std::string id) : unlist([&host, id = std::move(id)] { host.turnstiles_.erase(id); }) {}
    Finally<Callback> unlist;
  };
  std::shared_ptr<Turnstile> turnstile = turnstiles_[id].lock();
  if (!turnstile) turnstiles_[id] = turnstile = std::make_shared<Listed>(*this, id);
  co_return co_await turnstile->enter(std::move(stop));
}

Task<Lease> SessionHost::find(std::string id) {
  Lease lease{.pass = co_await enter(id)};
  if (auto* subagents = services_.ctx.find<Subagents>()) lease.pin = subagents->pin(id);
  if (auto* hosted = find_open(id)) lease.session = hosted->shared_from_this();
  if (!lease.session && lease.pin) lease.session = host_subagent(id);
  const bool closes_by_itself = lease.session && delegator_of(lease->agent()) && !lease.pin && !lease->pin_;
  if (closes_by_itself) co_await unlist(id, std::exchange(lease.session, nullptr));
  co_return lease;
}

std::shared_ptr<HostedSession> SessionHost::host_subagent(const std::string& id) {
  Agent& agent = *needs_.agents.find(id);
  const auto hosted = open_[id] = std::make_shared<HostedSession>(services_, agent);
  agent.context().defer_async([this, id, hosted] -> Task<> {
    // Whoever has the lease may be using the agent, unless it is to close it.
    const auto pass = co_await attempt(enter(id, hosted->closing_.get_token()));
    if (pass && !hosted->closing_.stop_requested()) co_await unlist(id, hosted);
  });
  announce_activity();
  return hosted;
}

// Leaves the lease empty if it is no subagent, or has lost its parent.
Task<> SessionHost::open_subagent(OpenRequest request, Lease& lease) {
  auto* subagents = services_.ctx.find<Subagents>();
  const auto parent_id = subagents ? co_await subagents->parent_of(request.id) : std::nullopt;
  if (!parent_id) co_return;
  const Lease parent = co_await open({.id = *parent_id, .defaults = std::move(request.defaults)});
  subagents = services_.ctx.find<Subagents>();
  if (!subagents) co_await aborted();
  lease.pin = co_await subagents->open(parent->agent(), request.id);
  if (!subagents->pin(request.id)) co_await aborted();
  lease.session = host_subagent(request.id);
}

// A model that was picked for the session wins over a client's default, and that over the one that it last used.
Task<CallConfig> SessionHost::prepare(Session& session, SessionDefaults defaults) {
  co_await workspace(session.header().cwd);
  co_await needs_.presets.load(session.header().preset());
  const ChosenModel earlier = *co_await session.view<ChosenModel>();
  const CallConfig model = co_await default_model(defaults.model);
  const bool keeps = earlier.was_picked || defaults.model.model.empty();
  co_return keeps&& services_.llm.has_provider(services_.ctx.scope(), earlier.provider) ? earlier.over(model) : model;
}

Task<std::shared_ptr<HostedSession>> SessionHost::start(std::unique_ptr<Session> session, SessionDefaults defaults) {
  Result<CallConfig> model = co_await attempt(prepare(*session, std::move(defaults)));
  if (!model) {
    co_await session->close();
    co_return Failed(std::move(model.error()));
  }
  Agent& agent = needs_.agents.create(std::move(session), std::move(*model));
  announce_activity();
  co_return open_[agent.id()] = std::make_shared<HostedSession>(services_, agent);
}

Task<Lease> SessionHost::open(OpenRequest request) {
  const bool is_named = !request.id.empty();
  if (!is_named && !request.may_create) co_return fail("INVALID_SESSION_ID", "the session id is empty");
  if (!is_named) request.id = "session-" + os::random_uuid();
  if (!request.cwd.empty()) request.cwd = co_await workspace(request.cwd);
  Lease lease = co_await find(request.id);
  if (!lease.session) co_await open_subagent(request, lease);
  if (lease.session) {
    co_await check_matches(request, lease->session().header());
    if (lease.pin) lease->pin_ = lease.pin;
    co_return lease;
  }

  Result<std::unique_ptr<Session>> session = no_such_session(request.id);
  if (is_named) session = co_await attempt(needs_.sessions.resume(request.id));
  if (!session && session.error().code == "SESSION_NOT_FOUND" && request.may_create) {
    const std::string preset = request.preset.empty() ? needs_.presets.default_id() : request.preset;
    co_await needs_.presets.load(preset);
    const std::string cwd = co_await workspace(request.cwd.empty() ? request.defaults.cwd : request.cwd);
    session = co_await needs_.sessions.create(cwd, preset, request.id);
    lease.created = true;
  }
  if (!session) co_return Failed(std::move(session.error()));
  if (Result<> matches = check_matches(request, (*session)->header()); !matches) {
    co_await (*session)->close();
    co_return Failed(std::move(matches.error()));
  }
  lease.session = co_await start(std::move(*session), std::move(request.defaults));
  co_return lease;
}

Task<Lease> SessionHost::fork(std::string parent_id, std::optional<int> turns, OpenRequest into) {
  if (into.id.empty()) into.id = "session-" + os::random_uuid();
  if (into.id == parent_id) co_return session_exists(into.id);
  // It joins both lines at once, so nothing overtakes it in either, and two forks cannot wait for each other.
  Lease parent;
  TaskScope waiting;
  waiting.spawn([&] -> Task<> { parent = co_await find(parent_id); });
  Lease lease = co_await find(into.id);
  co_await waiting.join();
  if (lease.session) co_return session_exists(into.id);
  if (parent.session) co_await parent->session().flush(Durability::written);
  auto started =
      co_await attempt(start(co_await needs_.sessions.fork(std::move(parent_id), turns, into.id), into.defaults));
  if (!started) std::ignore = co_await attempt(needs_.sessions.remove(into.id));
  lease.session = co_await std::move(started);
  lease.created = true;
  co_return lease;
}

Task<std::string> SessionHost::rename(std::string id, std::string title) {
  const Lease lease = co_await find(id);
  const std::unique_ptr<Session> stored = lease.session ? nullptr : co_await needs_.sessions.resume(id);
  Session& session = stored ? *stored : lease->session();
  const auto* titles = services_.ctx.find<SessionTitles>();
  const Result<std::string> kept = titles ? titles->set(session, {.title = title, .source = {.kind = "user"}})
                                          : fail("MISSING_SERVICE", "titles need the row session-title");
  co_await (stored ? session.close() : session.flush(Durability::written));
  announce_activity();
  co_return co_await kept;
}

Task<> SessionHost::dispose(std::shared_ptr<HostedSession> hosted) {
  const std::string id = hosted->agent().id();
  hosted->closing_.request_stop();
  const Result<> disposed = co_await attempt(needs_.agents.dispose(id));
  co_await unlist(id, hosted);
  co_await disposed;
}

Task<> SessionHost::unlist(std::string id, std::shared_ptr<HostedSession> hosted) {
  hosted->closing_.request_stop();
  co_await hosted->on_closed();
  open_.erase(id);
  announce_activity();
}

Task<> SessionHost::close(Lease lease) {
  if (lease.session) co_await dispose(lease.session);
}

Task<> SessionHost::remove(std::string id) {
  const Lease lease = co_await find(id);
  co_await (lease.session ? discard(lease) : needs_.sessions.remove(id));
  announce_activity();
}

Task<> SessionHost::discard(Lease lease) {
  const std::string id = lease->agent().id();
  co_await dispose(lease.session);
  const Result<> removed = co_await attempt(needs_.sessions.remove(id));
  if (!removed && removed.error().code != "SESSION_NOT_FOUND") co_await removed;  // With no event, it was never stored.
}

Task<> SessionHost::leave(const Viewer& viewer) {
  for (const auto& [id, hosted] : StringMap<std::shared_ptr<HostedSession>>(open_)) co_await hosted->detach(viewer);
}

Task<> SessionHost::close_all() {
  TaskScope closing([this](const Error& error) { services_.ctx.notice(error.message); });
  for (const auto& [id, hosted] : StringMap<std::shared_ptr<HostedSession>>(open_))
    closing.spawn([this, id] -> Task<> { co_await close(co_await find(id)); });
  co_await closing.join();
}

namespace {

struct Config {
  bool waits_for_viewers = false;

  void describe(Fields& fields) {
    fields.optional("waitForViewers", waits_for_viewers,
                    "An approval or a question stays open while no client can answer it, instead of being refused.");
  }
};

void apply(Context& ctx, const Config& config, Agents& agents, Sessions& sessions, AgentPresets& presets,
           DefaultModel& default_model, Llm& llm, SandboxPolicy& policies, Commands& commands, Budgets& budgets,
           Launch& launch) {
  os::allow_open_files(wanted_open_files);
  sessions.project<ChosenModel>(ctx);
  auto& history = ctx.own<History>(sessions, agents);
  auto& host =
      ctx.provide<SessionHost>(HostServices{ctx, history, llm, policies, commands, budgets, config.waits_for_viewers},
                               SessionHost::Needs{agents, sessions, presets, default_model, launch.cwd});
  ctx.defer_async([&host] { return host.close_all(); });
}

}  // namespace

Plugin session_host_plugin() {
  return define_plugin<apply>({.finds = {PermissionPresets::key, SessionTitles::key, Subagents::key}});
}

}  // namespace dsh
