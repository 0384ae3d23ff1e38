#include "plugins/approval/approval.h"

#include "base/os/system.h"
#include "kernel/events.h"
#include "kernel/plugin.h"

namespace dsh {
namespace {

enum class AskPolicy : uint8_t { ask, never };
constexpr auto names_of(AskPolicy /*tag*/) { return std::to_array<std::string_view>({"ask", "never"}); }

struct Config {
  AskPolicy policy = AskPolicy::ask;

  void describe(Fields& fields) { fields.optional("policy", policy, "`never` rejects every request without asking."); }
};

struct Asked {
  static constexpr std::string_view type = "approval/asked";
  static constexpr bool ignorable = true;

  std::string id;
  std::string tool_name;
  std::string call_id;
  std::string reason;

  void describe(Fields& fields) {
    fields.required("id", id);
    fields.required("toolName", tool_name);
    fields.required("callId", call_id);
    fields.sparse("reason", reason);
  }
};

struct Decided {
  static constexpr std::string_view type = "approval/decided";
  static constexpr bool ignorable = true;

  std::string id;
  ApprovalOutcome outcome = ApprovalOutcome::unavailable;

  void describe(Fields& fields) {
    fields.required("id", id);
    fields.required("outcome", outcome);
  }
};

class UserApproval : public Approval {
 public:
  UserApproval(Context& ctx, AskPolicy policy) : ctx_(ctx), policy_(policy) {}

  Task<ApprovalOutcome> request(ApprovalRequest request) override {
    const Context::Hold hold(ctx_);  // Callers find this service without injecting it.
    Session& session = request.agent.session();
    Decided decided{os::random_uuid(), ApprovalOutcome::rejected};
    session.append(Asked{decided.id, request.tool_name, request.call_id, request.reason});
    if (policy_ == AskPolicy::ask) {
      const auto answer = co_await attempt(
          waterfall(request.agent.scope(), request, [] { return ready(ApprovalOutcome::unavailable); }));
      decided.outcome =
          request.stop.stop_requested() ? ApprovalOutcome::cancelled : answer.value_or(ApprovalOutcome::unavailable);
    }
    session.append(decided);
    if (decided.outcome == ApprovalOutcome::allowed_once) co_await session.flush(Durability::synced);
    co_return decided.outcome;
  }

 private:
  Context& ctx_;
  AskPolicy policy_;
};

void apply(Context& ctx, const Config& config) { ctx.provide<Approval, UserApproval>(ctx, config.policy); }

}  // namespace

Task<> require_approval(const Context& ctx, const ToolCall& call, std::string reason) {
  return require_approval(ctx, {call.agent, call.name, call.id, call.arguments, std::move(reason), call.stop});
}

Task<> require_approval(const Context& ctx, ApprovalRequest request) {
  ApprovalOutcome outcome = ApprovalOutcome::unavailable;
  if (auto* approval = ctx.find<Approval>()) outcome = co_await approval->request(std::move(request));
  if (outcome == ApprovalOutcome::allowed_once) co_return;
  std::string_view why = "nobody is available to give it. Do what you can without it, and say what is left";
  if (outcome == ApprovalOutcome::rejected) why = "it was rejected. Do not try to reach the same end another way";
  if (outcome == ApprovalOutcome::cancelled) why = "the request was cancelled";
  co_await fail("APPROVAL_DENIED", "this call needs the user's approval, and {}.", why);
}

Plugin user_approval_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
