#include "plugins/subagents/roster.h"

#include <fnmatch.h>

namespace dsh {

bool ToolFilter::admits(const std::string& tool) const {
  const auto matches = [&](const std::string& pattern) { return fnmatch(pattern.c_str(), tool.c_str(), 0) == 0; };
  return (!allow || std::ranges::any_of(*allow, matches)) && std::ranges::none_of(deny, matches);
}

const ChildRecord* Roster::find(std::string_view parent_id, std::string_view child_id) const {
  const auto found = std::ranges::find(records, child_id, &ChildRecord::id);
  return found != records.end() && found->parent_id == parent_id ? &*found : nullptr;
}

std::vector<ChildRecord> Roster::children_of(std::string_view parent_id) const {
  std::vector<ChildRecord> own;
  std::ranges::copy_if(records, std::back_inserter(own),
                       [&](const ChildRecord& record) { return record.parent_id == parent_id; });
  return own;
}

bool Roster::has_child_at_work(std::string_view parent_id) const {
  return std::ranges::any_of(records, [&](const ChildRecord& record) {
    return record.status == ChildStatus::running && record.parent_id == parent_id;
  });
}

void Roster::apply(const SessionEvent& event) {
  if (event.type == logged::TurnStart::type) turn_start = event.seq;
  if (!event.ignorable) return;
  if (const auto* state = event.as<logged::ChildState>()) {
    const auto known = std::ranges::find(records, state->id, &ChildRecord::id);
    (known == records.end() ? records.emplace_back() : *known) = static_cast<const ChildRecord&>(*state);
  } else if (const auto* own = event.as<logged::ChildSetup>()) {
    setup = *own;
  } else if (const auto* saved = event.as<logged::ProviderState>()) {
    provider_state = saved->state;
  }
}

}  // namespace dsh
