#include "plugins/skills/skills.h"

#include "kernel/plugin.h"

namespace dsh {

Task<StringMap<Skill>> Skills::list(const Agent& agent, Stop stop) const {
  StringMap<Skill> all;
  for (const auto& [name, provider] : providers_.visible(agent.scope())) {
    if (providers_.find(agent.scope(), name) != provider) continue;  // Unloaded while an earlier one was asked.
    const Context::Hold hold(*provider->owner);
    StringMap<Skill> provided = co_await provider->value(agent, stop);
    for (auto& [skill_name, skill] : provided) skill.provider = name;
    all.merge(provided);
  }
  co_return all;
}

namespace {
void apply(Context& ctx) { ctx.provide<Skills>(); }
}  // namespace

Plugin skill_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
