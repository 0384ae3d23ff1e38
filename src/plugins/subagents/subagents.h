// The `subagents` seam: agents that work for another agent. A child is a session of its own, is open only while it has
// work or is pinned, and never has wider permissions than its parent. Providers use provider.h.
#pragma once

#include "plugins/agent/agent.h"
#include "plugins/subagents/roster.h"

namespace dsh {

struct SubagentProvider;

struct ChildSpec {
  std::string provider = "spawn";
  std::string label;
  std::string prompt;
  std::string call_id;
  ChildMode mode = ChildMode::one_shot;
  std::string persona;
  std::string model;  // ID or PROVIDER/ID. By default the parent's, or the other product's own.
  std::optional<Effort> effort;
  std::optional<int64_t> max_tokens;
  std::vector<ToolFilter> filters;
  std::optional<Json> output_schema;
  bool in_worktree = false;
  int max_depth = 3;
};

// How one task ended.
struct ChildResult {
  ChildRecord record;
  std::string text;            // Its answer or, unless it completed, what it had said.
  std::optional<Json> output;  // The value that matches the schema.
  std::string changes;         // What it changed in its worktree, in words for the parent.

  // For the parent's model.
  std::string render() const;
  // Fails unless it completed, with the partial output in the message.
  Result<> check() const;
};

class Subagents {
 public:
  static constexpr std::string_view key = "subagents";
  virtual ~Subagents() = default;

  // Calls `use` with the provider now if it is there, and whenever it is added.
  virtual void watch_provider(Context& ctx, std::string name, std::function<void(const SubagentProvider&)> use) = 0;

  // These fail if the child cannot start: with UNKNOWN_PROVIDER, SUBAGENT_DEPTH, SUBAGENT_LIMIT or WORKTREE_FAILED.
  // Waits for the task's end, which `stop` brings about.
  virtual Task<ChildResult> run(Agent& parent, ChildSpec spec, Stop stop) = 0;
  // The result reaches the parent as a message, which wakes it.
  virtual Task<ChildRecord> start(Agent& parent, ChildSpec spec, Stop stop) = 0;

  // Steers a child that works, and gives a further task to one that does not. Fails with SUBAGENT_NOT_FOUND,
  // SUBAGENT_NOT_CONTINUABLE or QUEUE_FULL.
  virtual Task<> send(Agent& parent, std::string child_id, Message message, Stop stop) = 0;
  // To the child's parent, which it wakes. Returns the message's id. Fails with SUBAGENT_NOT_FOUND or QUEUE_FULL.
  virtual Result<std::string> report(Agent& child, std::string_view text) = 0;
  // Of any descendant. Returns whether it was at work. Fails with SUBAGENT_NOT_FOUND.
  virtual Task<bool> interrupt(Agent& caller, std::string id) = 0;
  // How many children are going to wake this agent.
  virtual size_t expected_by(const Agent& parent) const = 0;

  // Each child comes before its own children. The session need not be open.
  virtual Task<std::vector<ChildRecord>> list(std::string session_id, bool descendants) = 0;

  // While this is held, an idle child stays open. It still closes with its parent.
  using Pin = std::shared_ptr<void>;
  // Null unless this is a child that is open, and not closing.
  virtual Pin pin(std::string_view id) = 0;
  // Opens a child, and gives it nothing to do. Fails with SUBAGENT_NOT_FOUND.
  virtual Task<Pin> open(Agent& parent, std::string child_id) = 0;
  // Nothing unless the session is a child that its stored parent knows.
  virtual Task<std::optional<std::string>> parent_of(std::string id) = 0;
};

// A parent's words to its child. They are not a person's, so `@path` and the like mean nothing in them.
Message from_coordinator(std::string text);

// These are dispatched in the parent's scope, for each task of a child.
struct SubagentEvent {
  using Mode = Emit;

  Agent& parent;
  ChildRecord& child;

  void describe(Fields& fields) { child.describe(fields); }
};
struct SubagentStarted : SubagentEvent {
  static constexpr std::string_view name = "subagent/start";
};
struct SubagentEnded : SubagentEvent {
  static constexpr std::string_view name = "subagent/end";
};

// A child has used tokens. Dispatched in the scope of its tree's root.
struct SubagentSpent {
  static constexpr std::string_view name = "subagent/spent";
  using Mode = Emit;

  Agent& child;
  logged::OutsideUsage spent;
  bool outside = false;  // So it did not pass through `llm/stream`.

  void describe(Fields& fields) { spent.describe(fields); }
};

}  // namespace dsh
