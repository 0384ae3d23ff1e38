// One open child: its agent, the task that it is on, and who waits for that.
#pragma once

#include "base/turnstile.h"
#include "plugins/agent/agents.h"
#include "plugins/prompt/system_prompt.h"
#include "plugins/schema/json_schema.h"
#include "plugins/subagents/outside_loop.h"
#include "plugins/subagents/subagents.h"
#include "plugins/tools/tools.h"

namespace dsh::subagents {

struct Config {
  int max_open = 1000;
  int max_steps = 1000;
  int max_message_bytes = 32'000;
  OutsideLimits outside;

  void describe(Fields& fields) {
    fields.optional("maxOpenPerTree", max_open, "The most children that are open under one session.").at_least(1);
    fields.optional("maxStepsPerTask", max_steps, "A child that takes more is stopped.").at_least(1);
    fields.optional("maxMessageBytes", max_message_bytes, "Of a report, or an answer in the background.").at_least(256);
    outside.describe(fields);
  }
};

struct Services {
  Context& ctx;
  const Config& config;
  Subagents& subagents;
  Agents& agents;
  Tools& tools;
  SystemPrompt& prompt;
  SandboxPolicy& policies;
  // Storing a fork's history takes as much memory as the history, so forks take turns at it.
  std::shared_ptr<Turnstile> storing_history = std::make_shared<Turnstile>();
};

// Who learns how a task ended.
enum class Audience : uint8_t {
  quiet,   // The parent, at its next step.
  parent,  // The parent, which is woken.
  caller,  // Whoever waits in `result`.
};

class Child : public std::enable_shared_from_this<Child> {
 public:
  Child(const Services& services, Agent& parent, ChildRecord record, logged::ChildSetup setup)
      : services_(services), parent_(parent), record_(std::move(record)), setup_(std::move(setup)) {}

  // It closes by itself once it has no task and no pin, and then calls `on_gone`.
  Subagents::Pin open(std::unique_ptr<Session> session, const SubagentProvider& provider, Callback on_gone);
  Subagents::Pin pin();

  Agent& parent() const { return parent_; }
  Agent& agent() const { return *agent_; }
  const ChildRecord& record() const { return record_; }
  bool is_closing() const { return !agent_ || agent_->context().stop().stop_requested(); }
  bool is_busy() const { return busy_; }
  bool will_wake_parent() const { return busy_ && audience_ == Audience::parent; }

  void assign(Message message, Audience audience, std::optional<JsonSchema> schema = {});
  Task<ChildResult> result();
  // The parent is told, and not woken.
  void cancel();
  // One of its own children has ended a task.
  void look_again() { changed_.notify(); }

  // A message for the parent, cut to size.
  Message letter(std::string_view kind, std::string_view text) const;

 private:
  void listen();
  void inherit_tools();
  void count(logged::OutsideUsage spent);
  void begin();
  bool rests() const;
  bool may_close() const;
  Task<> watch();
  ChildResult result_so_far() const;
  Task<> conclude();
  Task<bool> check_output(ChildResult& result);
  void settle(ChildResult result);
  Task<> close();

  const Services& services_;
  Agent& parent_;
  ChildRecord record_;
  logged::ChildSetup setup_;
  Agent* agent_ = nullptr;  // Null once gone.
  std::unique_ptr<OutsideLoop> outside_;
  Turnstile::Pass storing_;
  // A further task must not begin in a worktree that is being removed.
  std::shared_ptr<Turnstile> tending_worktree_ = std::make_shared<Turnstile>();
  int pins_ = 0;
  Condition changed_;

  bool busy_ = false;
  bool cancelled_ = false;
  Audience audience_ = Audience::quiet;
  Seq first_seq_ = 0;
  int steps_ = 0;
  int corrections_ = 0;
  std::string lost_words_;  // Of a reply that failed, and so left no message.
  std::optional<JsonSchema> schema_;
  std::optional<ChildResult> awaited_;
};

}  // namespace dsh::subagents
