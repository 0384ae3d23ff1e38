// Makes a new child: checks that it may start, and sets up its model, worktree, session and first task.
#pragma once

#include "plugins/llm/llm.h"
#include "plugins/subagents/open_children.h"
#include "plugins/subagents/seed.h"

namespace dsh::subagents {

inline constexpr std::string_view id_prefix = "subagent-";

class Starter {
 public:
  Starter(const Services& services, Sessions& sessions, Llm& llm, const Registry<SubagentProvider>& providers,
          OpenChildren& open)
      : services_(services), sessions_(sessions), llm_(llm), providers_(providers), open_(open) {}

  void listen();
  Task<std::shared_ptr<Child>> start(Agent& parent, ChildSpec spec, Audience audience, Stop stop);

 private:
  Task<> check(Agent& parent, const ChildSpec& spec, const SubagentProvider& provider, Stop stop);
  Result<CallConfig> model_for(const Agent& parent, const ChildSpec& spec, const SubagentProvider& provider) const;
  Sessions::Opened create_session(SessionHeader header, const std::optional<Seed>& seed);

  const Services& services_;
  Sessions& sessions_;
  Llm& llm_;
  const Registry<SubagentProvider>& providers_;
  OpenChildren& open_;
  StringMap<SessionHeader> headers_;  // Of the sessions that are being made.
  Seeds seeds_;
  bool has_raised_limits_ = false;
};

}  // namespace dsh::subagents
