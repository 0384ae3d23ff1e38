// A preset's own words in the system prompt.
#include "kernel/plugin.h"
#include "plugins/prompt/system_prompt.h"

namespace dsh {
namespace {

struct Config {
  std::string text;
  bool complete = false;
  bool include_runtime_context = true;

  void describe(Fields& fields) {
    fields.required("text", text, "{{model}} and {{cwd}} are filled in.");
    fields.optional("complete", complete, "Leave out the other sections of the prompt.");
    fields.optional("includeRuntimeContext", include_runtime_context, "Keep the working directory and sandbox mode.");
  }
};

Result<> apply(Context& ctx, const Config& config, SystemPrompt& prompt) {
  using Sections = std::vector<AssemblePrompt::Section>;
  DSH_TRY(prompt.add_section(ctx, "preset-persona", PromptSection::of_template(prompt_order::persona, config.text)));
  ctx.on<AssemblePrompt>([&config](AssemblePrompt& event, const Next<Sections>& next) {
    std::erase_if(event.sections, [&](const AssemblePrompt::Section& section) {
      if (section.name == "runtime" || section.name == "sandbox") return !config.include_runtime_context;
      return config.complete && section.name != "preset-persona";
    });
    return next();
  });
  return {};
}

}  // namespace

Plugin persona_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
