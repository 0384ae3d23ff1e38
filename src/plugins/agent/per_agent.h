// State that a plugin keeps for each live agent, in memory only. What must outlast a run is a projection.
#pragma once

#include <unordered_map>

#include "plugins/agent/events.h"

namespace dsh {

template <class State>
class PerAgent {
 public:
  // Make it with `ctx.own`, alone or as a member.
  explicit PerAgent(Context& ctx) {
    ctx.on<AgentDisposing>([this](const AgentDisposing& event) -> Task<> {
      states_.erase(&event.agent.session());
      co_return;
    });
  }
  PerAgent(const PerAgent&) = delete;
  PerAgent& operator=(const PerAgent&) = delete;
  ~PerAgent() = default;

  // Made on first use. Valid until the agent is disposed.
  State& operator[](const Session& session) { return states_[&session]; }
  State& operator[](const Agent& agent) { return (*this)[agent.session()]; }

 private:
  std::unordered_map<const Session*, State> states_;
};

}  // namespace dsh
