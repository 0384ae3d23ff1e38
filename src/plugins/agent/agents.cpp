#include "plugins/agent/agents.h"

#include "kernel/events.h"
#include "kernel/fiber.h"
#include "plugins/agent/lineage.h"
#include "plugins/session/sessions.h"

namespace dsh {

Agent& Agents::create(std::unique_ptr<Session> session, CallConfig model, Delegation delegation) {
  Context& owner = delegation.delegator ? delegation.delegator->context() : ctx_;
  const std::shared_ptr<Fiber> fiber = owner.open_scope(session->id(), session->header().preset());
  Context& own = fiber->context();
  if (delegation.on_gone) own.defer(std::move(delegation.on_gone));
  if (delegation.delegator) {
    delegators_[session->id()] = delegation.delegator;
    own.defer([this, id = session->id()] { delegators_.erase(id); });
  }
  auto& agent = own.own<Agent>(fiber, std::move(session), delegation.loop ? *delegation.loop : loop_, std::move(model));
  live_[agent.id()] = &agent;
  own.defer_async([this, &agent] {
    live_.erase(agent.id());
    return agent.close();
  });
  emit(agent.scope(), AgentCreated{{agent}});
  return agent;
}

Agent* Agents::find(std::string_view id) const {
  const auto found = live_.find(id);
  return found == live_.end() ? nullptr : found->second;
}

Agent* Agents::delegator_of(std::string_view id) const {
  const auto found = delegators_.find(id);
  return found == delegators_.end() ? nullptr : found->second;
}

Task<> Agents::dispose(std::string id) {
  if (const Agent* agent = find(id)) co_await agent->fiber_->dispose();
}

Agent* delegator_of(const Context& ctx, const Session& session) {
  const auto* agents = is_subagent(session.header()) ? ctx.find<Agents>() : nullptr;
  return agents ? agents->delegator_of(session.id()) : nullptr;
}

bool any_in_lineage(const Context& ctx, const Session& session, const std::function<bool(const Session&)>& holds) {
  const Agent* delegator = delegator_of(ctx, session);
  return holds(session) || (delegator && any_in_lineage(ctx, delegator->session(), holds));
}

std::optional<SubagentName> SubagentName::of(const Agent& agent) {
  if (!delegator_of(agent)) return {};
  return SubagentName{agent.id(), agent.session().find_view<Summary>()->title};
}

namespace {

// Injecting `sessions` keeps that service loaded for as long as any agent holds a session.
void apply(Context& ctx, AgentLoop& loop, Sessions& /*sessions*/) { ctx.provide<Agents>(ctx, loop); }

}  // namespace

Plugin agent_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
