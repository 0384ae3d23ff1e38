#pragma once

#include "plugins/agent/events.h"

namespace dsh {

// Asked of an idle agent by a front end that would end now. An answer names what is still going to wake the agent.
struct AgentExpects : AgentEvent {
  static constexpr std::string_view name = "agent/expects";
  using Mode = Bail<std::string>;
};

}  // namespace dsh
