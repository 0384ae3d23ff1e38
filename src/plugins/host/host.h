// The `sessionHost` service: keeps sessions open for the front ends that serve many. Operations on one session begin
// in the order in which they were asked for.
#pragma once

#include "plugins/host/hosted_session.h"
#include "plugins/presets/presets.h"

namespace dsh {

// The sole right to begin an operation on a session.
struct Lease {
  std::shared_ptr<HostedSession> session;
  bool created = false;
  Turnstile::Pass pass;
  std::shared_ptr<void> pin;  // Keeps a subagent open meanwhile.

  HostedSession* operator->() const { return session.get(); }
  // Lets the next operation begin, before a wait.
  void release() { pass.reset(); }
};

// What a client has asked for in all its sessions.
struct SessionDefaults {
  std::string cwd;
  ModelChoice model;
};

struct OpenRequest {
  std::string id;  // Empty for a new session with an id that is made up.
  bool may_create = false;
  // For a new session. A stored one that has others is refused.
  std::string cwd;
  std::string preset;
  SessionDefaults defaults;
};

class SessionHost {
 public:
  static constexpr std::string_view key = "sessionHost";

  struct Needs {
    Agents& agents;
    Sessions& sessions;
    AgentPresets& presets;
    DefaultModel& default_model;
    std::string launch_cwd;
  };

  SessionHost(const HostServices& services, Needs needs);

  // A live session, else a stored one, else a new one. A subagent's opens its parent's too, and stays open until
  // its last viewer leaves. Fails as `Sessions` does, or with INVALID_WORKSPACE.
  Task<Lease> open(OpenRequest request);
  // `into` gives the copy's id and the defaults.
  Task<Lease> fork(std::string parent_id, std::optional<int> turns, OpenRequest into);
  // Its `session` is null if that is not open. A subagent still closes once it has finished.
  Task<Lease> find(std::string id);
  // These leave a stored session closed.
  Task<std::string> rename(std::string id, std::string title);
  // Ends its turn and its processes. What is queued stays in the log.
  Task<> close(Lease lease);
  Task<> remove(std::string id);
  // Closes and removes a session that this lease has created.
  Task<> discard(Lease lease);

  // Detaches the viewer from all sessions, which stay open.
  Task<> leave(const Viewer& viewer);
  Task<> close_all();

  std::optional<AgentStatus> status_of(std::string_view id) const;
  const StringMap<std::shared_ptr<HostedSession>>& open_sessions() const { return open_; }
  // Emits `HostActivity`. Its listeners must only take note, and look later.
  void announce_activity() const;
  const Context& context() const { return services_.ctx; }
  History& history() const { return services_.history; }
  Result<CallConfig> default_model(const ModelChoice& choice) const;
  // A real path. Fails with INVALID_WORKSPACE.
  Result<std::string> workspace(const std::string& path) const;

 private:
  Task<Turnstile::Pass> enter(std::string id, Stop stop = {});
  Task<std::shared_ptr<HostedSession>> start(std::unique_ptr<Session> session, SessionDefaults defaults);
  Task<> open_subagent(OpenRequest request, Lease& lease);
  std::shared_ptr<HostedSession> host_subagent(const std::string& id);
  Task<CallConfig> prepare(Session& session, SessionDefaults defaults);
  Task<> dispose(std::shared_ptr<HostedSession> hosted);
  Task<> unlist(std::string id, std::shared_ptr<HostedSession> hosted);
  HostedSession* find_open(std::string_view id) const;

  HostServices services_;
  Needs needs_;
  StringMap<std::weak_ptr<Turnstile>> turnstiles_;
  StringMap<std::shared_ptr<HostedSession>> open_;
};

}  // namespace dsh
