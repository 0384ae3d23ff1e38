// The `systemPrompt` service: plugins add sections, and each request gets those of its agent's scope.
#pragma once

#include "kernel/registry.h"
#include "plugins/agent/agent.h"

namespace dsh {

// Lower comes first. What is the same in every session goes before what is not, for the provider's cache.
namespace prompt_order {
inline constexpr int identity = 0;
inline constexpr int persona = 100;
inline constexpr int runtime = 900;
}  // namespace prompt_order

struct PromptSection {
  int order = prompt_order::persona;
  // Empty text leaves the section out. A change of text breaks the provider's cache, so keep it steady.
  std::function<std::string(const Agent& agent, const CallConfig& model)> text;

  // Fills in {{model}} and {{cwd}}. `pattern` must outlive the section.
  static PromptSection of_template(int order, std::string_view pattern);
};

struct AssemblePrompt {
  struct Section {
    std::string name;
    std::string text;

    void describe(Fields& fields) {
      fields.required("name", name);
      fields.required("text", text);
    }
  };

  static constexpr std::string_view name = "system-prompt/assemble";
  using Mode = Waterfall<std::vector<Section>>;

  Agent& agent;
  std::vector<Section> sections;

  void describe(Fields& fields) { fields.required("sections", sections); }
};

class SystemPrompt {
 public:
  static constexpr std::string_view key = "systemPrompt";

  Result<Effect> add_section(Context& ctx, std::string name, PromptSection section) {
    return sections_.add(ctx, std::move(name), std::move(section));
  }
  Task<std::string> assemble(Agent& agent, const CallConfig& model) const;

 private:
  Registry<PromptSection> sections_{"prompt section"};
};

}  // namespace dsh
