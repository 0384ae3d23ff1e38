// The stages of the tool pipeline that plugins can join: pre-execute, approval, guards, execute, post-execute.
#pragma once

#include "plugins/tools/tool.h"

namespace dsh {

struct ToolEvent {
  const ToolCall& call;
  Stop stop;

  void describe(Fields& fields) { const_cast<ToolCall&>(call).describe(fields); }
};

enum class Permit : uint8_t { allow, deny, ask };
constexpr auto names_of(Permit /*tag*/) { return std::to_array<std::string_view>({"allow", "deny", "ask"}); }

struct PreToolDecision {
  Permit kind = Permit::allow;
  std::string reason;

  void describe(Fields& fields) {
    fields.required("kind", kind);
    fields.sparse("reason", reason);
  }
};

// A listener that fails denies the call.
struct PreExecute : ToolEvent {
  static constexpr std::string_view name = "tools/pre-execute";
  using Mode = Waterfall<PreToolDecision>;
};

// Asked after approval, so nobody can overrule it. An answer is the reason to deny; a failure denies too.
struct ToolGuard : ToolEvent {
  static constexpr std::string_view name = "tools/guard";
  using Mode = Bail<std::string>;
};

// Wraps the tool's body. A listener may replace `stop`, to set a time limit.
struct Execute : ToolEvent {
  static constexpr std::string_view name = "tools/execute";
  using Mode = Waterfall<ToolResult>;
};

struct ResultEvent : ToolEvent {
  ToolResult& result;

  void describe(Fields& fields) {
    ToolEvent::describe(fields);
    fields.required("result", result);
  }
};

enum class Review : uint8_t { accept, block };
constexpr auto names_of(Review /*tag*/) { return std::to_array<std::string_view>({"accept", "block"}); }

struct PostToolDecision {
  Review kind = Review::accept;
  std::optional<std::vector<ResultBlock>> content;  // With `accept`, shown in place of the tool's own.
  std::string feedback;                             // With `block`, the error that the model gets.
  std::vector<Message> additional_contexts;         // These join the next step.

  void describe(Fields& fields) {
    fields.required("kind", kind);
    fields.optional("content", content);
    fields.sparse("feedback", feedback);
    fields.sparse("additionalContexts", additional_contexts);
  }
};

// Sees denials and errors too. If a listener fails, the result is withheld.
struct PostExecute : ResultEvent {
  static constexpr std::string_view name = "tools/post-execute";
  using Mode = Waterfall<PostToolDecision>;
};

struct ToolFinished : ResultEvent {
  static constexpr std::string_view name = "tools/result";
  using Mode = Emit;
};

}  // namespace dsh
