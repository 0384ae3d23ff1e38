#include "kernel/plugin.h"
#include "plugins/agent/agents.h"
#include "plugins/settings/settings.h"

namespace dsh {
namespace {

struct Config {
  CallConfig call{.provider = "deepseek-official", .model = "deepseek-flash"};

  void describe(Fields& fields) {
    fields.optional("provider", call.provider);
    fields.optional("model", call.model);
    fields.optional("reasoningEffort", call.reasoning_effort);
  }
};

Result<> apply(Context& ctx, const Config& /*config*/, Settings& settings) {
  auto& setting = ctx.own<Setting<Config>>(DSH_TRY(Setting<Config>::bind(ctx, settings, "agent-default-model")));
  ctx.provide<DefaultModel>([&setting] { return setting.get()->call; });
  return {};
}

}  // namespace

Plugin agent_default_model_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
