// Who works for whom. An agent that another has delegated to ends before that one does.
#pragma once

#include "plugins/agent/events.h"

namespace dsh {

inline constexpr std::string_view subagent_origin = "subagent";
inline bool is_subagent(const SessionHeader& header) { return header.origin == subagent_origin; }

// Null for the session of a person or a program.
Agent* delegator_of(const Context& ctx, const Session& session);
inline Agent* delegator_of(const Agent& agent) { return delegator_of(agent.context(), agent.session()); }

template <class AgentType>
AgentType& root_of(AgentType& agent) {
  Agent* delegator = delegator_of(agent);
  return delegator ? root_of(*delegator) : agent;
}

// Whether `holds` is true of the session, or of one that it works for.
bool any_in_lineage(const Context& ctx, const Session& session, const std::function<bool(const Session&)>& holds);

// Tells a person which child a request comes from.
struct SubagentName {
  std::string session_id;
  std::string label;

  static std::optional<SubagentName> of(const Agent& agent);
  void describe(Fields& fields) {
    fields.required("sessionId", session_id);
    fields.required("label", label);
  }
};

// The agent was told to stop, whether or not it had a turn. What works for it stops too.
struct AgentInterrupted {
  static constexpr std::string_view name = "agent/interrupted";
  using Mode = Emit;

  Agent& agent;
  CancelCause cause;

  void describe(Fields& fields) { fields.required("reason", cause); }
};

}  // namespace dsh
