// The `skills` seam: instructions for kinds of task, which the model loads by name when it meets one.
#pragma once

#include "kernel/registry.h"
#include "plugins/agent/agent.h"

namespace dsh {

struct Skill {
  std::string description;
  std::string content;
  std::string folder;  // Where the files that it mentions are.
  std::string provider;
  bool for_model = true;
  bool for_user = true;  // As a slash command.
};

using SkillProvider = std::function<Task<StringMap<Skill>>(const Agent& agent, Stop stop)>;

class Skills {
 public:
  static constexpr std::string_view key = "skills";

  Result<Effect> add_provider(Context& ctx, std::string name, SkillProvider provider) {
    return providers_.add(ctx, std::move(name), std::move(provider));
  }
  // By name. Of two providers with the same skill, the first in the alphabet wins.
  Task<StringMap<Skill>> list(const Agent& agent, Stop stop) const;

 private:
  Registry<SkillProvider> providers_{"skill provider"};
};

}  // namespace dsh
