// Follows a message from the inbox to its result: through the turn that takes it, and those that a goal or a
// subagent adds.
#pragma once

#include "base/turnstile.h"
#include "plugins/agent/events.h"
#include "plugins/budget/budget.h"
#include "plugins/schema/json_schema.h"

namespace dsh {

struct RunOptions {
  Limits limits;
  std::optional<JsonSchema> output_schema;
  std::string name;  // By which it can be cancelled.
};

struct RunResult {
  std::string final_response;
  TurnEnding finish_reason = TurnEnding::completed;
  std::optional<Failure> error;
  std::optional<Json> output;
  int64_t steps = 0;
  Usage usage;

  static RunResult failed(Error error) {
    return {.finish_reason = TurnEnding::error, .error = Failure{std::move(error)}};
  }
  void describe(Fields& fields) {
    fields.required("finalResponse", final_response, "The text of the last reply.");
    fields.required("finishReason", finish_reason);
    fields.optional("error", error, "With the reason `error`.");
    fields.optional("output", output, "The value that matches `outputSchema`.");
    fields.required("steps", steps);
    fields.required("usage", usage, "Of its steps and its subagents, without its own summaries and titles.");
  }
};

// A slash command that has not returned.
struct OpenCommand {
  std::string id;
  Canceller& canceller;
  Turnstile::Pass& pass;  // Given up when it begins.
};

struct Run {
  enum class State : uint8_t { waiting, active, done };

  std::string message_id;
  RunOptions options;
  State state = State::waiting;
  RunResult result;
  int corrections = 0;
  bool cancelled = false;
  OpenCommand* command = nullptr;
  Condition ended;
};

class Runs {
 public:
  // Listens in the agent's context, which it must outlive. Its owner passes on what is not heard there in a disposal.
  Runs(Agent& agent, Budgets& budgets);
  Runs(const Runs&) = delete;
  Runs& operator=(const Runs&) = delete;
  ~Runs() = default;

  // Call before the message is queued. A command's run has no id, and takes that of a message it queues.
  std::shared_ptr<Run> follow(std::string message_id, RunOptions options);
  void forget(const std::shared_ptr<Run>& run) { std::erase(runs_, run); }
  // These leave the session's other runs alone.
  void cancel(const std::shared_ptr<Run>& run);
  void cancel_named(std::string_view name);

  void on_event(const SessionEvent& event);
  void on_idle();
  // The agent has gone by now.
  void on_closed();

 private:
  void on_inserted(const Message& message);
  void on_claimed(const Message& message);
  Task<StepDecision> state_schemas(PreStep& step, const Next<StepDecision>& next);
  Task<> check_outputs(const TurnStopping& stopping);
  bool goes_on_by_itself() const;
  bool awaits_subagents() const;
  std::vector<std::shared_ptr<Run>> in_state(Run::State state) const;
  void finish(const std::shared_ptr<Run>& run, TurnOutcome outcome);
  void finish_active(TurnOutcome outcome);

  Agent& agent_;
  Budgets& budgets_;
  std::shared_ptr<Budget> budget_;
  std::vector<std::shared_ptr<Run>> runs_;
};

}  // namespace dsh
