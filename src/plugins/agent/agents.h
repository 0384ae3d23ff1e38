// The `agents` service: the registry of live agents. Front ends use it, and never see which loop is mounted.
#pragma once

#include "plugins/agent/agent.h"

namespace dsh {

// What sets apart an agent that works for another.
struct Delegation {
  Agent* delegator = nullptr;  // It is disposed of before this one is.
  AgentLoop* loop = nullptr;   // In place of the mounted one.
  Callback on_gone;            // Once its session is closed.
};

class Agents {
 public:
  static constexpr std::string_view key = "agents";

  Agents(Context& ctx, AgentLoop& loop) : ctx_(ctx), loop_(loop) {}

  // The agent takes over the session, and lives until it is disposed or this service unloads.
  Agent& create(std::unique_ptr<Session> session, CallConfig model, Delegation delegation = {});
  Agent* find(std::string_view id) const;
  Agent* delegator_of(std::string_view id) const;
  // Ends its turn and its processes, and closes its session. Its inbox stays in the log.
  Task<> dispose(std::string id);

 private:
  Context& ctx_;
  AgentLoop& loop_;
  StringMap<Agent*> live_;
  StringMap<Agent*> delegators_;
};

// The `agentDefaultModel` service: the model for an agent whose front end names none.
struct DefaultModel {
  static constexpr std::string_view key = "agentDefaultModel";

  std::function<CallConfig()> get;
};

}  // namespace dsh
