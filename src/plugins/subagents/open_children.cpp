#include "plugins/subagents/open_children.h"

#include "plugins/agent/expects.h"
#include "plugins/agent/lineage.h"

namespace dsh::subagents {

Failed no_such_provider(std::string_view name) {
  return fail("UNKNOWN_PROVIDER", "no active plugin provides subagents of the kind \"{}\"; enable its row", name);
}

void OpenChildren::listen() {
  services_.ctx.on<AgentInterrupted>([this](const AgentInterrupted& event) {
    for (const auto& child : family_of(event.agent)) child->cancel();
  });
  services_.ctx.on<SubagentEnded>([this](const SubagentEnded& ended) {
    if (Child* parent = find(ended.parent.id())) parent->look_again();
  });
  services_.ctx.on<SandboxNarrowed>(std::bind_front(&OpenChildren::narrow_children, this));
  services_.ctx.on<AgentExpects>([this](const AgentExpects& event) {
    const size_t count = expected_by(event.agent);
    return ready(count == 0 ? std::nullopt : std::optional(fmt::format("{} subagent{}", count, count > 1 ? "s" : "")));
  });
}

Subagents::Pin OpenChildren::adopt(Agent& parent, const ChildRecord& record, const logged::ChildSetup& setup,
                                   std::unique_ptr<Session> session) {
  // Without its provider, a child can still be read.
  const SubagentProvider absent{
      .open = [name = record.provider](ChildLink&, const Stop&) -> Task<std::unique_ptr<OutsideAgent>> {
        co_return no_such_provider(name);
      }};
  const auto provider = providers_.find(parent.scope(), record.provider);
  const auto child = open_[record.id] = std::make_shared<Child>(services_, parent, record, setup);
  Subagents::Pin pinned =
      child->open(std::move(session), provider ? provider->value : absent, [this, gone = child.get()] {
        const auto family = families_.find(&gone->parent());
        std::erase_if(family->second, [&](const auto& member) { return member.get() == gone; });
        if (family->second.empty()) families_.erase(family);
        open_.erase(gone->record().id);
        changed_.notify();
      });
  families_[&parent].push_back(child);
  return pinned;
}

Task<Subagents::Pin> OpenChildren::reopen(Agent& parent, std::string child_id) {
  const auto is_steady = [&] { return !opening_.contains(child_id) && (!open_.contains(child_id) || find(child_id)); };
  co_await changed_.until(is_steady, parent.context().stop());
  if (Child* child = find(child_id)) co_return child->pin();
  opening_.insert(child_id);
  const Finally opened([&] {
    opening_.erase(child_id);
    changed_.notify();
  });
  const ChildRecord record = *parent.session().find_view<Roster>()->find(parent.id(), child_id);
  std::unique_ptr<Session> session = co_await sessions_.resume(child_id);
  const std::optional<logged::ChildSetup> setup = session->find_view<Roster>()->setup;
  if (!setup) co_await session->close();
  if (!setup) co_return fail("DAMAGED", "the log of {} does not say how it was set up", child_id);
  co_return adopt(parent, record, *setup, std::move(session));
}

Task<> OpenChildren::close_all(std::optional<std::string> provider) {
  const auto is_affected = [&](const auto& open) { return !provider || open.second->record().provider == provider; };
  TaskScope closing([this](const Error& error) { services_.ctx.notice(error.message); });
  for (const auto& open : StringMap<std::shared_ptr<Child>>(open_)) {
    if (is_affected(open)) closing.spawn(services_.agents.dispose(open.first));
  }
  co_await closing.join();
  co_await changed_.until([&] { return std::ranges::none_of(open_, is_affected); });
}

Child* OpenChildren::find(std::string_view id) const {
  const auto found = open_.find(id);
  return found == open_.end() || found->second->is_closing() ? nullptr : found->second.get();
}

std::vector<std::shared_ptr<Child>> OpenChildren::family_of(const Agent& parent) const {
  const auto family = families_.find(&parent);
  return family == families_.end() ? std::vector<std::shared_ptr<Child>>() : family->second;
}

size_t OpenChildren::open_below(const Agent& agent) const {
  const auto family = families_.find(&agent);
  if (family == families_.end()) return 0;
  size_t count = family->second.size();
  for (const auto& child : family->second) count += open_below(child->agent());
  return count;
}

const ChildRecord* OpenChildren::record_of(std::string_view id) const {
  const auto found = open_.find(id);
  return found == open_.end() ? nullptr : &found->second->record();
}

size_t OpenChildren::expected_by(const Agent& parent) const {
  const auto family = families_.find(&parent);
  if (family == families_.end()) return 0;
  return static_cast<size_t>(std::ranges::count_if(family->second, &Child::will_wake_parent));
}

Task<> OpenChildren::narrow_children(const SandboxNarrowed& event) {
  std::optional<Error> failure;
  TaskScope narrowing([&](const Error& error) { failure = error; });
  for (const auto& child : family_of(event.agent)) {
    if (child->is_closing()) continue;
    narrowing.spawn([&agent = child->agent()] -> Task<> {
      const Context::Hold alive(agent.context());
      co_await parallel(agent.scope(), SandboxNarrowed{{}, agent});
    });
  }
  co_await narrowing.join();
  if (failure) co_await Failed(*failure);
}

}  // namespace dsh::subagents
