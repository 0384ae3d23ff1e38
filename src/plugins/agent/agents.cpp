#include "plugins/agent/agents.h"

#include "kernel/events.h"
#include "kernel/fiber.h"
#include "plugins/agent/events.h"
#include "plugins/session/sessions.h"

namespace dsh {

Agent& Agents::create(std::unique_ptr<Session> session, CallConfig model) {
  const std::shared_ptr<Fiber> fiber = ctx_.open_scope(session->id(), session->header().preset());
  Context& own = fiber->context();
  auto& agent = own.own<Agent>(fiber, std::move(session), loop_, std::move(model));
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

Task<> Agents::dispose(std::string id) {
  if (const Agent* agent = find(id)) co_await agent->fiber_->dispose();
}

namespace {

// Injecting `sessions` keeps that service loaded for as long as any agent holds a session.
void apply(Context& ctx, AgentLoop& loop, Sessions& /*sessions*/) { ctx.provide<Agents>(ctx, loop); }

}  // namespace

Plugin agent_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
