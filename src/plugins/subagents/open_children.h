// The children that are open in this process, and what passes from an agent to those under it.
#pragma once

#include <set>

#include "plugins/session/sessions.h"
#include "plugins/subagents/child.h"

namespace dsh::subagents {

Failed no_such_provider(std::string_view name);

class OpenChildren {
 public:
  OpenChildren(const Services& services, Sessions& sessions, const Registry<SubagentProvider>& providers)
      : services_(services), sessions_(sessions), providers_(providers) {}

  void listen();

  Subagents::Pin adopt(Agent& parent, const ChildRecord& record, const logged::ChildSetup& setup,
                       std::unique_ptr<Session> session);
  // One that the parent's roster has. If it is closing, this waits for that first.
  Task<Subagents::Pin> reopen(Agent& parent, std::string child_id);
  // Of one provider, or of all.
  Task<> close_all(std::optional<std::string> provider);

  // Null for one that is closing.
  Child* find(std::string_view id) const;
  // These know it until it has gone.
  std::shared_ptr<Child> at(const std::string& id) const { return open_.at(id); }
  const ChildRecord* record_of(std::string_view id) const;

  size_t open_below(const Agent& agent) const;
  size_t expected_by(const Agent& parent) const;

 private:
  std::vector<std::shared_ptr<Child>> family_of(const Agent& parent) const;
  Task<> narrow_children(const SandboxNarrowed& event);

  const Services& services_;
  Sessions& sessions_;
  const Registry<SubagentProvider>& providers_;
  StringMap<std::shared_ptr<Child>> open_;
  std::unordered_map<const Agent*, std::vector<std::shared_ptr<Child>>> families_;
  std::set<std::string> opening_;
  Condition changed_;
};

}  // namespace dsh::subagents
