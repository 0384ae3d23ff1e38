#include "plugins/approval/approval.h"

#include "base/os/system.h"
#include "kernel/events.h"
#include "kernel/plugin.h"
#include "plugins/agent/lineage.h"
#include "plugins/permissions/permissions.h"
#include "plugins/session/sessions.h"

namespace dsh {
namespace {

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
  std::string host;

  void describe(Fields& fields) {
    fields.required("id", id);
    fields.required("toolName", tool_name);
    fields.required("callId", call_id);
    fields.sparse("reason", reason);
    fields.sparse("host", host);
  }
};

struct Decided {
  static constexpr std::string_view type = "approval/decided";
  static constexpr bool ignorable = true;

  std::string id;
  ApprovalOutcome outcome = ApprovalOutcome::unavailable;
  std::string rule;  // The one that answered, or that the answer made.
  std::optional<Remember> remember;
  std::string error;

  void describe(Fields& fields) {
    fields.required("id", id);
    fields.required("outcome", outcome);
    fields.sparse("rule", rule);
    fields.optional("remember", remember);
    fields.sparse("error", error);
  }
};

struct PolicyChosen {
  static constexpr std::string_view type = "approval/policy";
  static constexpr bool ignorable = true;

  AskPolicy policy = AskPolicy::ask;

  void describe(Fields& fields) { fields.required("policy", policy); }
};

struct LastPolicy {
  static constexpr std::string_view key = "approval-policy/1";

  std::optional<AskPolicy> policy;

  void apply(const SessionEvent& event) {
    if (const auto* chosen = event.as<PolicyChosen>()) policy = chosen->policy;
  }
  void describe(Fields& fields) { fields.optional("policy", policy); }
};

class UserApproval : public Approval {
 public:
  UserApproval(Context& ctx, AskPolicy policy) : ctx_(ctx), policy_(policy) {}

  Task<ApprovalOutcome> request(ApprovalRequest request) override {
    const Context::Hold hold(ctx_);  // Callers find this service without injecting it.
    Session& session = request.agent.session();
    Decided decided{os::random_uuid(), ApprovalOutcome::rejected};
    session.append(Asked{decided.id, request.tool_name, request.call_id, request.reason, request.host});
    if (policy_of(session) == AskPolicy::ask) co_await decide(request, decided);
    session.append(decided);
    if (decided.outcome == ApprovalOutcome::allowed_once) co_await session.flush(Durability::synced);
    co_return decided.outcome;
  }

  AskPolicy policy_of(const Session& session) const override {
    const auto* last = session.find_view<LastPolicy>();
    const std::optional<AskPolicy> own = last ? last->policy : std::nullopt;
    const Agent* delegator = delegator_of(ctx_, session);
    return delegator && own != AskPolicy::never ? policy_of(delegator->session()) : own.value_or(policy_);
  }

  void set_policy(Session& session, AskPolicy policy) override { session.append(PolicyChosen{policy}); }

 private:
  Task<> decide(ApprovalRequest& request, Decided& decided) {
    auto* permissions = ctx_.find<Permissions>();
    Result<Permissions::Advice> advice = permissions ? permissions->advise(request) : Permissions::Advice();
    if (!advice) {
      decided.error = advice.error().message;
    } else if (!advice->allowed_by.empty()) {
      decided.outcome = ApprovalOutcome::allowed_once;
      decided.rule = advice->allowed_by;
    } else {
      request.offers = advice->offers;
      const auto answer = co_await attempt(
          waterfall(request.agent.scope(), request, [] { return ready(ApprovalOutcome::unavailable); }));
      decided.outcome =
          request.stop.stop_requested() ? ApprovalOutcome::cancelled : answer.value_or(ApprovalOutcome::unavailable);
      for (const ApprovalOffer& offer : advice->offers) {
        if (decided.outcome == ApprovalOutcome::allowed_once && request.remember == offer.remember)
          take(offer, request.agent, decided);
      }
    }
  }

  void take(const ApprovalOffer& offer, const Agent& agent, Decided& decided) {
    auto* permissions = ctx_.find<Permissions>();
    if (!permissions) return;
    if (const Result<> kept = permissions->remember(agent, offer); !kept) {
      decided.error = kept.error().message;
      ctx_.notice("the answer counts once, since its rule could not be saved: " + decided.error);
      return;
    }
    decided.rule = offer.rule;
    decided.remember = offer.remember;
  }

  Context& ctx_;
  AskPolicy policy_;
};

void apply(Context& ctx, const Config& config, Sessions& sessions) {
  sessions.project<LastPolicy>(ctx);
  ctx.provide<Approval, UserApproval>(ctx, config.policy);
}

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

Plugin user_approval_plugin() { return define_plugin<apply>({.finds = {Permissions::key}}); }

}  // namespace dsh
