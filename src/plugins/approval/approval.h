// The `approval` seam: asks a person about one action. Anything but a clear yes is a no.
#pragma once

#include "plugins/tools/tool.h"

namespace dsh {

enum class ApprovalOutcome : uint8_t { allowed_once, rejected, cancelled, unavailable };
constexpr auto names_of(ApprovalOutcome /*tag*/) {
  return std::to_array<std::string_view>({"allowed-once", "rejected", "cancelled", "unavailable"});
}

enum class AskPolicy : uint8_t { ask, never };
constexpr auto names_of(AskPolicy /*tag*/) { return std::to_array<std::string_view>({"ask", "never"}); }

enum class Remember : uint8_t { session, project };
constexpr auto names_of(Remember /*tag*/) { return std::to_array<std::string_view>({"session", "project"}); }

// A yes that outlasts the request, by making a rule.
struct ApprovalOffer {
  Remember remember = Remember::session;
  std::string rule;

  void describe(Fields& fields) {
    fields.required("remember", remember);
    fields.required("rule", rule, "The rule that this answer makes.");
  }
};

struct ApprovalAnswer {
  ApprovalOutcome outcome = ApprovalOutcome::unavailable;
  std::optional<Remember> remember;

  void describe(Fields& fields) {
    fields.required("outcome", outcome);
    fields.optional("remember", remember, "With `allowed-once`: takes that one of the request's `offers`.");
  }
};

// Front ends answer this event. With no listener, or a failing one, the outcome is `unavailable`.
struct ApprovalRequest {
  static constexpr std::string_view name = "approval/request";
  using Mode = Waterfall<ApprovalOutcome>;

  Agent& agent;
  std::string tool_name;
  std::string call_id;
  Json arguments;
  std::string reason;
  Stop stop;
  std::string host;                   // If it is about a connection, and not about the call as a whole.
  std::string wider_mode;             // If it is about running the call under this sandbox mode.
  std::vector<ApprovalOffer> offers;  // The service fills these in.
  std::optional<Remember> remember;   // A listener that says yes may set this, to take an offer.

  void describe(Fields& fields) {
    fields.required("toolName", tool_name);
    fields.required("callId", call_id);
    fields.required("arguments", arguments);
    fields.sparse("reason", reason);
    fields.sparse("host", host);
    fields.sparse("sandbox", wider_mode);
  }
};

class Approval {
 public:
  static constexpr std::string_view key = "approval";
  virtual ~Approval() = default;

  // Logs the question and the outcome.
  virtual Task<ApprovalOutcome> request(ApprovalRequest request) = 0;

  virtual AskPolicy policy_of(const Session& session) const = 0;
  // Logged, so it holds after a resume too.
  virtual void set_policy(Session& session, AskPolicy policy) = 0;
};

// Fails with APPROVAL_DENIED, in words for the model, unless the action is allowed. No service counts as a no.
Task<> require_approval(const Context& ctx, ApprovalRequest request);
Task<> require_approval(const Context& ctx, const ToolCall& call, std::string reason);

}  // namespace dsh
