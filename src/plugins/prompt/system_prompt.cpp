#include "plugins/prompt/system_prompt.h"

#include "base/embedded.h"
#include "base/text.h"
#include "kernel/events.h"
#include "kernel/plugin.h"

namespace dsh {

PromptSection PromptSection::of_template(int order, std::string_view pattern) {
  return {order, [pattern](const Agent& agent, const CallConfig& model) {
            return text::replace_all(text::replace_all(pattern, "{{model}}", model.model), "{{cwd}}",
                                     agent.session().header().cwd);
          }};
}

Task<std::string> SystemPrompt::assemble(Agent& agent, const CallConfig& model) const {
  std::multimap<int, AssemblePrompt::Section> ordered;
  for (const auto& [name, entry] : sections_.visible(agent.scope())) {
    ordered.insert({entry->value.order, {name, entry->value.text(agent, model)}});
  }
  AssemblePrompt event{agent, {}};
  for (auto& [order, section] : ordered) event.sections.push_back(std::move(section));

  std::string prompt;
  for (const auto& section : co_await waterfall(agent.scope(), event, [&] { return ready(event.sections); })) {
    if (const std::string_view text = text::trim(section.text); !text.empty())
      prompt.append(prompt.empty() ? "" : "\n\n").append(text);
  }
  co_return prompt;
}

namespace {

struct Config {
  std::string persona;
  bool include_identity = true;
  bool include_runtime_context = true;

  void describe(Fields& fields) {
    fields.sparse("persona", persona, "Further instructions. {{model}} and {{cwd}} are filled in.");
    fields.optional("includeHarnessIdentity", include_identity, "The built-in working instructions.");
    fields.optional("includeRuntimeContext", include_runtime_context, "The working directory.");
  }
};

Result<> apply(Context& ctx, const Config& config) {
  auto& prompt = ctx.provide<SystemPrompt>();
  if (config.include_identity) {
    DSH_TRY(prompt.add_section(
        ctx, "identity",
        PromptSection::of_template(prompt_order::identity, embedded_file("config/prompts/identity.md").value_or(""))));
  }
  DSH_TRY(prompt.add_section(ctx, "persona", PromptSection::of_template(prompt_order::persona, config.persona)));
  if (config.include_runtime_context) {
    DSH_TRY(prompt.add_section(
        ctx, "runtime",
        PromptSection::of_template(prompt_order::runtime,
                                   "The workspace is {{cwd}}, on Linux. Relative paths start there.")));
  }
  return {};
}

}  // namespace

Plugin system_prompt_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
