// `dsh presets`
#include "apps/apps.h"
#include "base/command_line.h"
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/presets/presets.h"

namespace dsh {
namespace {

Task<int> run(AgentPresets& presets, std::vector<std::string> args, Stop /*stop*/) {
  const CommandLine line("Usage: dsh presets\n\nLists what --preset can name. A star marks the default.");
  const auto words = co_await line.parse(std::move(args));
  if (!words) co_return 0;
  if (!words->empty()) co_return fail("USAGE", "dsh presets takes no arguments");
  for (const PresetInfo& preset : presets.list()) {
    co_await print_text(
        fmt::format("{} {:<16} {}\n", preset.id == presets.default_id() ? '*' : ' ', preset.id,
                    text::one_line(preset.description.empty() ? preset.name : preset.description, 200)));
  }
  co_return 0;
}

Result<> apply(Context& ctx, Apps& apps, AgentPresets& presets) {
  DSH_TRY(apps.registry.add(ctx, "presets", {std::bind_front(run, std::ref(presets))}));
  return {};
}

}  // namespace

Plugin presets_command_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
