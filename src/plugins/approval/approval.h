// The `approval` seam: asks a person about one action. Anything but a clear yes is a no.
#pragma once

#include "plugins/tools/tool.h"

namespace dsh {

enum class ApprovalOutcome : uint8_t { allowed_once, rejected, cancelled, unavailable };
constexpr auto names_of(ApprovalOutcome /*tag*/) {
  return std::to_array<std::string_view>({"allowed-once", "rejected", "cancelled", "unavailable"});
}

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
  std::string host;  // If it is about a connection, and not about the call as a whole.

  void describe(Fields& fields) {
    fields.required("toolName", tool_name);
    fields.required("callId", call_id);
    fields.required("arguments", arguments);
    fields.sparse("reason", reason);
    fields.sparse("host", host);
  }
};

class Approval {
 public:
  static constexpr std::string_view key = "approval";
  virtual ~Approval() = default;

  // Logs the question and the outcome.
  virtual Task<ApprovalOutcome> request(ApprovalRequest request) = 0;
};

// Fails with APPROVAL_DENIED, in words for the model, unless the action is allowed. No service counts as a no.
Task<> require_approval(const Context& ctx, ApprovalRequest request);
Task<> require_approval(const Context& ctx, const ToolCall& call, std::string reason);

}  // namespace dsh
