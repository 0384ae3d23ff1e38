// The live events of an agent. All are dispatched in its scope.
#pragma once

#include "plugins/agent/agent.h"
#include "plugins/llm/retry_policy.h"

namespace dsh {

struct AgentEvent {
  Agent& agent;

  void describe(Fields& /*fields*/) {}
};

struct AgentCreated : AgentEvent {
  static constexpr std::string_view name = "agent/created";
  using Mode = Emit;
};

// Its last turn has ended. Whatever a plugin runs for this agent must end here.
struct AgentDisposing : AgentEvent {
  static constexpr std::string_view name = "agent/disposing";
  using Mode = Parallel;
};

struct AgentStatusChanged {
  static constexpr std::string_view name = "agent/status";
  using Mode = Emit;

  Agent& agent;
  AgentStatus status;

  void describe(Fields& fields) { fields.required("status", status); }
};

struct InboxEvent {
  using Mode = Emit;

  Agent& agent;
  Message& message;

  void describe(Fields& fields) { fields.required("message", message); }
};
struct InboxInserted : InboxEvent {
  static constexpr std::string_view name = "agent/inbox/inserted";
};
struct InboxClaimed : InboxEvent {
  static constexpr std::string_view name = "agent/inbox/claimed";
};
struct InboxDiscarded : InboxEvent {
  static constexpr std::string_view name = "agent/inbox/discarded";
};

struct StepEvent {
  Agent& agent;
  StepId at;
  Stop stop;

  void describe(Fields& fields) { at.describe(fields); }
};

enum class StepVerdict : uint8_t { enter, reject };
constexpr auto names_of(StepVerdict /*tag*/) { return std::to_array<std::string_view>({"enter", "reject"}); }

struct StepDecision {
  StepVerdict kind = StepVerdict::enter;
  std::vector<Message> messages;

  void describe(Fields& fields) {
    fields.required("kind", kind);
    fields.sparse("messages", messages);
  }
};

// Chooses the messages that enter a step. Rejecting ends the turn as `blocked`.
struct PreStep : StepEvent {
  static constexpr std::string_view name = "agent/pre-step";
  using Mode = Waterfall<StepDecision>;

  std::vector<Message> messages;

  void describe(Fields& fields) {
    at.describe(fields);
    fields.required("messages", messages);
  }
};

// Chooses the model and its parameters for one request.
struct AgentRequest : StepEvent {
  static constexpr std::string_view name = "agent/request";
  using Mode = Waterfall<CallConfig>;
};

// The header is logged, and the request is next. The last moment at which to change the history, by logging.
struct PreRequest : StepEvent {
  static constexpr std::string_view name = "agent/pre-request";
  using Mode = Serial;
};

enum class Recovery : uint8_t { fail, retry };
constexpr auto names_of(Recovery /*tag*/) { return std::to_array<std::string_view>({"fail", "retry"}); }

struct ErrorAction {
  Recovery kind = Recovery::fail;

  void describe(Fields& fields) { fields.required("kind", kind); }
};

// A request failed. Answering `retry` asks again, within the same step.
struct RequestError : StepEvent {
  static constexpr std::string_view name = "agent/request-error";
  using Mode = Waterfall<ErrorAction>;

  std::string provider;
  Failure failure;
  RetryPolicy retry_policy;
  int retries = 0;  // So far in this step.

  void describe(Fields& fields) {
    at.describe(fields);
    fields.required("provider", provider);
    fields.required("failure", failure);
    fields.required("retryPolicy", retry_policy);
    fields.required("retries", retries);
  }
};

// The turn is about to complete. A listener that steers the agent prolongs it.
struct TurnStopping : StepEvent {
  static constexpr std::string_view name = "agent/turn-stopping";
  using Mode = Serial;
};

}  // namespace dsh
