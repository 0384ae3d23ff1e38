// The events that every reader of a log must understand. docs/session-log.md gives their order.
#pragma once

#include "plugins/llm/reply.h"
#include "plugins/llm/request.h"
#include "plugins/session/event.h"

namespace dsh {

struct StepId {
  int turn = 0;
  int step = 0;

  bool operator==(const StepId&) const = default;
  void describe(Fields& fields) {
    fields.required("turn", turn);
    fields.required("step", step);
  }
};

enum class TurnEnding : uint8_t { completed, blocked, max_tokens, interrupted, error, aborted };
constexpr auto names_of(TurnEnding /*tag*/) {
  return std::to_array<std::string_view>({"completed", "blocked", "max-tokens", "interrupted", "error", "aborted"});
}

struct CancelCause {
  std::string kind;  // user, parent or disposed

  void describe(Fields& fields) { fields.required("kind", kind); }
};

struct TurnOutcome {
  TurnEnding kind = TurnEnding::completed;
  std::optional<Failure> error;
  std::optional<CancelCause> cause;

  void describe(Fields& fields) {
    fields.required("kind", kind);
    fields.optional("error", error);
    fields.optional("reason", cause);
  }
};

struct ToolError {
  std::string name = "ToolError";
  std::string code;

  void describe(Fields& fields) {
    fields.required("name", name);
    fields.required("code", code);
  }
};

enum class InboxTarget : uint8_t { next_turn, next_step };
constexpr auto names_of(InboxTarget /*tag*/) { return std::to_array<std::string_view>({"next-turn", "next-step"}); }

namespace logged {

struct TurnStart {
  static constexpr std::string_view type = "turn/start";
  int turn = 0;

  void describe(Fields& fields) { fields.required("turn", turn); }
};

struct TurnEnd {
  static constexpr std::string_view type = "turn/end";
  int turn = 0;
  TurnOutcome reason;

  void describe(Fields& fields) {
    fields.required("turn", turn);
    fields.required("reason", reason);
  }
};

struct StepStart : StepId {
  static constexpr std::string_view type = "step/start";
};

struct StepEnd : StepId {
  static constexpr std::string_view type = "step/end";
};

struct UserMessage {
  static constexpr std::string_view type = "user/message";
  Message message;

  void describe(Fields& fields) { message.describe(fields); }
};

struct AssistantChunk {
  static constexpr std::string_view type = "assistant/chunk";
  StepId at;
  Chunk chunk;

  void describe(Fields& fields) {
    at.describe(fields);
    fields.required("chunk", chunk);
  }
};

struct AssistantMessage {
  static constexpr std::string_view type = "assistant/message";
  StepId at;
  Message message;
  std::optional<Usage> usage;
  bool interrupted = false;

  void describe(Fields& fields) {
    at.describe(fields);
    fields.required("message", message);
    fields.optional("usage", usage);
    fields.sparse("interrupted", interrupted);
  }
};

struct ToolCall {
  static constexpr std::string_view type = "tool/call";
  StepId at;
  ToolCallBlock call;

  void describe(Fields& fields) {
    at.describe(fields);
    fields.required("callId", call.id);
    fields.required("name", call.name);
    fields.required("arguments", call.arguments);
  }
};

struct ToolResult {
  static constexpr std::string_view type = "tool/result";
  StepId at;
  Message message;
  std::optional<ToolError> error;
  Json meta;  // For screens; the model never sees it.

  void describe(Fields& fields) {
    at.describe(fields);
    fields.required("message", message);
    fields.optional("error", error);
    fields.sparse("meta", meta);
  }
};

struct Header {
  static constexpr std::string_view type = "request/header";
  std::shared_ptr<const RequestHeader> header;
  std::string reason;  // initial, resume or change

  void describe(Fields& fields) {
    fields.required("header", header);
    fields.required("reason", reason);
  }
};

struct RequestContext {
  static constexpr std::string_view type = "request/context";
  std::string provider;
  std::string model;
  std::optional<int64_t> context_window;

  bool operator==(const RequestContext&) const = default;
  void describe(Fields& fields) {
    fields.required("provider", provider);
    fields.required("model", model);
    fields.optional("contextWindow", context_window);
  }
};

struct InboxSpliced {
  static constexpr std::string_view type = "agent/inbox/spliced";
  InboxTarget target = InboxTarget::next_turn;
  int start = 0;
  int removed_count = 0;
  std::vector<Message> inserted;
  std::string outcome;  // `canceled` when the removed messages were discarded.

  void describe(Fields& fields) {
    fields.required("target", target);
    fields.required("start", start).at_least(0);
    fields.sparse("removedCount", removed_count).at_least(0);
    fields.required("inserted", inserted);
    fields.sparse("outcome", outcome);
  }
};

// Everything before it was written by an earlier run, or copied from a parent session.
struct EndSeed : Nothing {
  static constexpr std::string_view type = "session/end-seed";
};

}  // namespace logged
}  // namespace dsh
