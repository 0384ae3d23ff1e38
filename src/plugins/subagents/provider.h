// What a provider of the `subagents` seam implements. The seam makes each child's session and agent, queues its
// messages, ends it with its parent, and tells the parent how it went, with whatever it had said before a failure.
// A provider either leaves the turns to this harness's loop, or hands them to another product.
#pragma once

#include "plugins/approval/approval.h"
#include "plugins/questions/questions.h"
#include "plugins/sandbox/sandbox.h"

namespace dsh {

// The seam's side of a child that another product runs. It outlives the `OutsideAgent` that it was given to.
class ChildLink {
 public:
  virtual ~ChildLink() = default;

  virtual Agent& agent() const = 0;
  // The folder to work in.
  const std::string& cwd() const { return agent().session().header().cwd; }
  // The widest that the child may run under now; read-only while an ancestor plans. When it changes, the seam closes
  // the `OutsideAgent`, and opens another for the next turn.
  virtual Policy policy() const = 0;
  // The model and the further instructions that were chosen for this child. Empty for the product's own.
  virtual const std::string& model() const = 0;
  virtual const std::string& persona() const = 0;

  // What the provider needs to continue the child in another process, such as a thread's id. Null for a new child.
  virtual const Json& state() const = 0;
  // Synced before it returns.
  virtual Task<> save_state(Json state) = 0;

  // The transcript. Outside `run_turn` these do nothing. Each is a sign of life: the seam stops a turn that gives none
  // for too long while nobody is asked, or that records too much, and reports which.
  virtual void set_model(std::string model) = 0;  // The one that the product says it uses.
  // Shows text as it is made. It counts as said if no `say` follows.
  virtual void stream_text(std::string_view delta) = 0;
  // A whole text or thought. The last text of a turn is its answer.
  virtual void say(std::string text) = 0;
  virtual void think(std::string text) = 0;
  // Calls may overlap. One that the turn leaves open is closed as interrupted. A repeated or unknown id is ignored.
  virtual void begin_call(ToolCallBlock call) = 0;
  virtual void end_call(const std::string& call_id, std::string output, bool failed) = 0;
  // What was used since the last report, with the cost if the product knows it. It counts against the tree's budget.
  virtual void add_usage(const Usage& usage, std::optional<double> cost_usd = {}) = 0;
  virtual void keep_alive() = 0;

  struct Permission {
    std::string tool_name;
    std::string call_id;
    Json arguments;
    std::string reason;
  };
  // These reach the person, under the parent's approval policy and rules. Only `allowed_once` is a yes. While an
  // ancestor plans, nothing is approved.
  virtual Task<ApprovalOutcome> approve(Permission permission, Stop stop) = 0;
  // Fails with NO_PROVIDER if nobody is there.
  virtual Task<Answers> ask(std::string call_id, std::vector<Question> questions, Stop stop) = 0;
};

// One child in another product. The seam runs one turn at a time, and always awaits `close` before destroying it.
class OutsideAgent {
 public:
  virtual ~OutsideAgent() = default;

  // Returns when the product has finished its answer. Must end soon after `stop` fires, which is an interrupt or a
  // cancel. After any other failure the seam closes this, and a later turn opens another with the saved state.
  virtual Task<> run_turn(std::string prompt, Stop stop) = 0;
  // Called during `run_turn`, one at a time. After false or a failure, the text is the prompt of a further `run_turn`.
  virtual Task<bool> steer(std::string /*text*/, Stop /*stop*/) { co_return false; }
  // Whether the saved state is enough to continue. If not, a child that can be continued stays open while it is idle.
  virtual bool can_reopen() const { return true; }
  // Ends all its processes, and waits for that.
  virtual Task<> close() = 0;
};

struct SubagentProvider {
  // Called inside a turn, so it may use the link. Empty for children that run in this process. A failure, such as
  // SUBAGENT_NOT_INSTALLED, is the turn's, and must leave no process behind.
  std::function<Task<std::unique_ptr<OutsideAgent>>(ChildLink& link, Stop stop)> open;
  // The child starts with its parent's finished turns.
  bool forks = false;
  // For the description of its tool, such as "Codex".
  std::string product;
};

// The part of the `subagents` service that providers use. A `tool-subagent` row chooses one by its name:
//
//   - { id: tool-subagent-codex, name: tool-subagent, config: { provider: codex, toolName: subagent_codex } }
class SubagentProviders {
 public:
  static constexpr std::string_view key = "subagentProviders";
  virtual ~SubagentProviders() = default;

  // Its children end before `ctx` unloads. Fails with DUPLICATE_NAME.
  virtual Result<> add(Context& ctx, std::string name, SubagentProvider provider) = 0;
};

}  // namespace dsh
