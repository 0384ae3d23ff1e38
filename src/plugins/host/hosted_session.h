// A live session that front ends share: its agent, its viewers and its runs.
#pragma once

#include <list>

#include "plugins/commands/commands.h"
#include "plugins/host/feed.h"
#include "plugins/host/runs.h"
#include "plugins/host/settings.h"
#include "plugins/sandbox/policy.h"

namespace dsh {

struct HostServices {
  Context& ctx;
  History& history;
  Llm& llm;
  SandboxPolicy& policies;
  Commands& commands;
  Budgets& budgets;
  bool waits_for_viewers = false;
};

// A session has been opened, closed, renamed or deleted, or has begun or ceased to work or to wait for a person.
struct HostActivity : Nothing {
  static constexpr std::string_view name = "host/activity";
  using Mode = Emit;
};

struct CommandOutcome {
  std::string id;
  Result<std::string> said;
  std::shared_ptr<Run> work;  // Null unless it set the model to work.
};

// Get it from `SessionHost`. It can be closed at any suspension, unless a lease is held. Only the waits may be used
// after that.
class HostedSession : public std::enable_shared_from_this<HostedSession> {
 public:
  static constexpr size_t max_queued_messages = 1000;

  HostedSession(const HostServices& services, Agent& agent);

  bool is_open() const { return agent_ != nullptr; }
  Agent& agent() const;
  Session& session() const { return agent().session(); }
  SandboxMode permission_mode() const { return services_.policies.mode_of(session()); }
  // Whether an approval or a question is open.
  bool is_waiting() const { return !open_requests_.empty(); }
  // Empty if the profile has no presets.
  std::string permission_preset() const;
  // Checks all before it changes anything.
  Task<> configure(SessionSettings settings);

  // The viewer's feed, which is made with `detail` if it has none.
  std::shared_ptr<Feed> attach(Viewer& viewer, EventDetail detail);
  Task<> detach(const Viewer& viewer);

  // Gives the model a person's message. Fails with QUEUE_FULL or NO_PRICE.
  Result<std::shared_ptr<Run>> send(std::vector<Block> content, InboxTarget target, RunOptions options = {});
  // Nothing if the line is not a command. The lease's `pass` is given up once one begins, since it can take long. The
  // agent can be used until the caller next suspends.
  Task<std::optional<CommandOutcome>> run_command(std::string line, Turnstile::Pass& pass, Stop stop,
                                                  RunOptions options = {});
  // Ends the turn and any commands.
  void cancel(bool keep_queue);
  void cancel_run(std::string_view name) { runs_.cancel_named(name); }

  // These end after `viewer` has been shown the events that came before.
  Task<RunResult> result_of(std::shared_ptr<Run> run, const Viewer& viewer, Stop stop);
  Task<RunResult> result_of(CommandOutcome command, const Viewer& viewer, Stop stop);
  Task<> until_idle(const Viewer& viewer, Stop stop);
  Task<> until_shown(const Viewer& viewer, Stop stop);

 private:
  friend class SessionHost;

  // Puts the approvals and questions of that context's agent, which is this one or works for it, to the viewers.
  void answer_for(Context& ctx);
  std::shared_ptr<Feed> feed_of(const Viewer& viewer) const;
  // Nothing if none can answer.
  template <class Reply, class Request>
  Task<std::optional<Reply>> ask_viewers(Task<Reply> (Viewer::*ask)(const Request&, Stop), Request& request);
  void on_event(const SessionEvent& event);
  void on_status(AgentStatus status);
  Task<> on_closed();

  const HostServices& services_;
  Agent* agent_;  // Null once closed.
  Runs runs_;
  std::vector<std::shared_ptr<Feed>> feeds_;
  std::list<std::function<void(const std::shared_ptr<Feed>&)>> open_requests_;  // Each asks one more viewer.
  std::stop_source commands_;
  std::shared_ptr<void> pin_;  // Keeps a subagent open.
  std::stop_source closing_;   // Fires when the host closes it.
};

}  // namespace dsh
