// What the API sends to a client: notifications, and requests, which have a `Reply`.
#pragma once

#include "plugins/agent/lineage.h"
#include "plugins/approval/approval.h"
#include "plugins/host/prompt_content.h"
#include "plugins/questions/questions.h"
#include "plugins/tools/call_view.h"

namespace dsh::api {

struct OfSession {
  std::string session_id;

  void describe(Fields& fields) { fields.required("sessionId", session_id); }
};

struct Event {
  static constexpr std::string_view method = "session.event";
  static constexpr std::string_view doc = "An event of a session's log, once and in order.";

  std::string session_id;
  SessionEvent event;

  void describe(Fields& fields) {
    fields.required("sessionId", session_id);
    fields.required("event", event);
  }
};

struct Status : OfSession {
  static constexpr std::string_view method = "session.status";
  static constexpr std::string_view doc = "The agent has begun to work, or has nothing left to do.";

  AgentStatus status = AgentStatus::idle;

  void describe(Fields& fields) {
    OfSession::describe(fields);
    fields.required("status", status);
  }
};

struct Activity {
  static constexpr std::string_view method = "activity";
  static constexpr std::string_view doc =
      "After `activity/watch`: the open sessions, whenever they or the list of sessions may have changed.";

  struct OfOne : Status {
    bool waiting = false;
    int64_t subagents = 0;

    void describe(Fields& fields) {
      Status::describe(fields);
      fields.required("waiting", waiting, "An approval or a question is open. Whoever opens the session is asked.");
      fields.sparse("subagents", subagents, "How many work in the background, and will wake it.");
    }
  };

  std::vector<OfOne> sessions;

  void describe(Fields& fields) { fields.required("sessions", sessions); }
};

struct Closed : OfSession {
  static constexpr std::string_view method = "session.closed";
  static constexpr std::string_view doc = "The session is closed. Events that were not yet sent are in its history.";
};

struct QueryCompleted : OfSession {
  static constexpr std::string_view method = "session.query.completed";
  static constexpr std::string_view doc =
      "A command from `session/query` has ended, and so has any work that it began.";

  std::string command_id;
  std::string final_response;
  TurnEnding finish_reason = TurnEnding::completed;

  void describe(Fields& fields) {
    OfSession::describe(fields);
    fields.required("commandId", command_id);
    fields.required("finalResponse", final_response);
    fields.required("finishReason", finish_reason);
  }
};

struct Remark : Notice {
  static constexpr std::string_view method = "notice";
  static constexpr std::string_view doc = "Something that a person should know. It goes to standard error too.";
};

struct OfRequest : OfSession {
  std::string request_id;

  void describe(Fields& fields) {
    OfSession::describe(fields);
    fields.required("requestId", request_id);
  }
};

struct ApprovalCancelled : OfRequest {
  static constexpr std::string_view method = "approval.cancelled";
  static constexpr std::string_view doc = "The approval is no longer wanted. A late answer grants nothing.";
};
struct QuestionCancelled : OfRequest {
  static constexpr std::string_view method = "user-question.cancelled";
  static constexpr std::string_view doc = "The answers are no longer wanted.";
};
struct ToolCancelled : OfRequest {
  static constexpr std::string_view method = "tool.cancelled";
  static constexpr std::string_view doc = "The tool's result is no longer wanted.";
};

struct Approve : OfRequest {
  static constexpr std::string_view method = "approval/request";
  static constexpr std::string_view doc = "Asks whether one call may run. An error counts as a no.";
  using Cancelled = ApprovalCancelled;

  using Reply = ApprovalAnswer;

  std::string tool_name;
  std::string call_id;
  Json arguments;
  std::string reason;
  std::string host;
  std::string wider_mode;
  std::optional<FileDiff> change;
  std::vector<ApprovalOffer> offers;
  std::optional<SubagentName> subagent;

  void describe(Fields& fields) {
    OfRequest::describe(fields);
    fields.required("toolName", tool_name);
    fields.required("callId", call_id);
    fields.required("arguments", arguments, "Exactly what the tool would get.");
    fields.required("reason", reason);
    fields.sparse("host", host, "If it is about contacting this host, and not about the whole call.");
    fields.sparse("sandbox", wider_mode, "If it is about running the call under this mode.");
    fields.optional("diff", change, "What an editor would change. Without `oldText`, it writes the whole file.");
    fields.sparse("offers", offers, "The answers that would last beyond this call.");
    fields.optional("subagent", subagent, "If one asks. The call is in its session.");
  }
};

struct AskedQuestion {
  Question question;
  std::string detail;

  void describe(Fields& fields) {
    fields.required("id", question.id, "`plan-review` for a plan, whose first option approves it.");
    fields.required("question", question.question);
    fields.sparse("header", question.header);
    fields.sparse("detail", detail, "Markdown to show with it, such as the plan.");
    fields.sparse("options", question.options);
    fields.sparse("multiSelect", question.multi_select);
  }
};

struct Ask : OfRequest {
  static constexpr std::string_view method = "user-question/ask";
  static constexpr std::string_view doc = "Puts the model's questions, or its plan, to the person.";
  using Cancelled = QuestionCancelled;

  struct Reply {
    std::vector<Answer> answers;
    bool cancelled = false;

    void describe(Fields& fields) {
      fields.sparse("answers", answers, "A question without one counts as skipped.");
      fields.sparse("cancelled", cancelled, "Skips them all.");
    }
  };

  std::string call_id;
  std::vector<AskedQuestion> questions;
  std::optional<SubagentName> subagent;

  void describe(Fields& fields) {
    OfRequest::describe(fields);
    fields.required("callId", call_id);
    fields.required("questions", questions);
    fields.optional("subagent", subagent, "If one asks. The call is in its session.");
  }
};

struct CallTool : OfRequest {
  static constexpr std::string_view method = "tool/call";
  static constexpr std::string_view doc = "Runs a tool that the client declared. An error is a result for the model.";
  using Cancelled = ToolCancelled;

  struct Reply {
    std::vector<InputBlock> content;
    bool is_error = false;

    void describe(Fields& fields) {
      fields.required("content", content);
      fields.sparse("isError", is_error);
    }
  };

  std::string call_id;
  std::string name;
  Json arguments;

  void describe(Fields& fields) {
    OfRequest::describe(fields);
    fields.required("callId", call_id);
    fields.required("name", name);
    fields.required("arguments", arguments, "They match the tool's schema.");
  }
};

}  // namespace dsh::api
