// An agent is a session that can act: an inbox, a scope for what applies to it alone, and one turn at a time.
// What happens inside a turn is up to the `agentLoop` service.
#pragma once

#include "kernel/context.h"
#include "plugins/session/session.h"

namespace dsh {

class Agent;

class AgentLoop {
 public:
  static constexpr std::string_view key = "agentLoop";
  virtual ~AgentLoop() = default;

  // `turn/start` is logged, and `prompt` is out of the inbox. However this ends, the agent then closes whatever the
  // log has left open. Must end soon after `stop` fires.
  virtual Task<TurnOutcome> run_turn(Agent& agent, std::vector<Message> prompt, Stop stop) = 0;
};

enum class AgentStatus : uint8_t { idle, running };
constexpr auto names_of(AgentStatus /*tag*/) { return std::to_array<std::string_view>({"idle", "running"}); }

class Agent {
 public:
  // Use the `agents` service.
  Agent(std::shared_ptr<Fiber> fiber, std::unique_ptr<Session> session, AgentLoop& loop, CallConfig model);

  const std::string& id() const { return session_->id(); }
  Session& session() const { return *session_; }
  // Listeners, tools and prompt sections added here apply to this agent alone, and go with it.
  Context& context() const;
  const Scope& scope() const { return context().scope(); }
  const CallConfig& model() const { return model_; }
  // Takes effect with the next request.
  void set_model(CallConfig model) { model_ = std::move(model); }
  AgentStatus status() const { return status_; }

  // Starts a turn of its own, after those already waiting.
  void queue(Message message) { deliver(InboxTarget::next_turn, std::move(message), true); }
  // Joins the next step, and starts a turn if none is running.
  void steer(Message message) { deliver(InboxTarget::next_step, std::move(message), true); }
  // Joins the next step, whenever that is.
  void inject(Message message) { deliver(InboxTarget::next_step, std::move(message), false); }

  // Ends the running turn, and discards what waits in the inbox.
  void cancel(CancelCause cause);
  // Ends the running turn alone. What is queued starts the next.
  void interrupt(CancelCause cause);
  // Returns how the last turn ended.
  Task<TurnOutcome> until_idle(Stop stop = {});
  const TurnOutcome& last_outcome() const { return last_outcome_; }

  struct Revision {
    std::optional<std::vector<Block>> content;
    std::optional<InboxTarget> target;
    std::optional<int> position;  // By default it keeps its place, or goes last in another target.
  };
  // These change a message that waits in the inbox. They fail with MESSAGE_NOT_QUEUED.
  Result<> revise(std::string_view message_id, Revision revision);
  Result<> withdraw(std::string_view message_id);

  // For the loop: takes the messages that wait for the next step.
  std::vector<Message> claim_step_messages() { return claim(InboxTarget::next_step, SIZE_MAX); }

 private:
  friend class Agents;

  void deliver(InboxTarget target, Message message, bool wakes);
  std::vector<Message> remove(InboxTarget target, size_t most, std::string outcome);
  std::vector<Message> claim(InboxTarget target, size_t most);
  void wake();
  void set_status(AgentStatus status);
  Task<> run_turns();
  Task<> run_turn();
  Task<> close();

  std::shared_ptr<Fiber> fiber_;
  std::unique_ptr<Session> session_;
  AgentLoop& loop_;
  CallConfig model_;
  AgentStatus status_ = AgentStatus::idle;
  bool woken_ = false;
  Canceller* turn_ = nullptr;
  std::optional<CancelCause> cancel_cause_;
  TurnOutcome last_outcome_;
  Condition changed_;
};

}  // namespace dsh
