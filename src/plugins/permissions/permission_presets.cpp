#include "plugins/permissions/permission_presets.h"

#include "base/os/system.h"
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/agent/lineage.h"
#include "plugins/agent/per_agent.h"
#include "plugins/approval/approval.h"
#include "plugins/commands/commands.h"
#include "plugins/sandbox/policy.h"
#include "plugins/settings/settings.h"

namespace dsh {
namespace {

struct Preset {
  SandboxMode sandbox = SandboxMode::workspace_write;
  AskPolicy approval = AskPolicy::ask;
  std::string name;
  std::string description;

  void describe(Fields& fields) {
    fields.required("sandbox", sandbox);
    fields.required("approval", approval);
    fields.sparse("name", name);
    fields.sparse("description", description);
  }
};

struct Config {
  StringMap<Preset> presets;
  std::string default_preset;

  void describe(Fields& fields) {
    fields.sparse("presets", presets, "By name. The base bundle has one for each sandbox mode.");
    fields.sparse("defaultPreset", default_preset, "For new sessions, unless DSH_PERMISSION_MODE is set.");
  }
};

struct PresetChosen {
  static constexpr std::string_view type = "permission/preset";
  static constexpr bool ignorable = true;

  std::string preset;

  void describe(Fields& fields) { fields.required("preset", preset); }
};

class Presets : public PermissionPresets {
 public:
  Presets(Context& ctx, Setting<Config> config, SandboxPolicy& policies)
      : ctx_(ctx), config_(std::move(config)), policies_(policies), chosen_(ctx) {}

  Result<> check(const std::string& name) override {
    const auto config = config_.get();
    if (config->presets.contains(name)) return {};
    std::vector<std::string> names;
    names.reserve(config->presets.size());
    for (const auto& [known, preset] : config->presets) names.push_back(known);
    return fail("INVALID_VALUE", "there is no permission preset \"{}\"; there are: {}", text::one_line(name, 100),
                text::join(names, ", "));
  }

  Task<> choose(Agent& agent, std::string name) override {
    const Context::Hold hold(ctx_);
    const auto config = config_.get();
    co_await check(name);
    const Preset& preset = config->presets.at(name);
    chosen_[agent] = name;
    agent.session().append(PresetChosen{std::move(name)});
    if (auto* approval = ctx_.find<Approval>()) approval->set_policy(agent.session(), preset.approval);
    co_await policies_.set_mode(agent, preset.sandbox);
  }

  std::string current(const Agent& agent) override {
    const auto config = config_.get();
    const auto* approval = ctx_.find<Approval>();
    const AskPolicy policy = approval ? approval->policy_of(agent.session()) : AskPolicy::never;
    std::string found;
    for (const auto& [name, preset] : config->presets) {
      const bool fits = preset.sandbox == policies_.mode_of(agent.session()) && preset.approval == policy;
      const bool is_likelier = name == chosen_[agent] || (found != chosen_[agent] && name == name_of(preset.sandbox));
      if (fits && (found.empty() || is_likelier)) found = name;
    }
    return found.empty() ? "custom" : found;
  }

  // A session that has been narrowed is not widened.
  void start(Agent& agent) {
    const std::string name = config_.get()->default_preset;
    if (name.empty() || delegator_of(agent) || agent.session().progress().at.turn > 0 ||
        os::env("DSH_PERMISSION_MODE") || policies_.mode_of(agent.session()) == SandboxMode::read_only)
      return;
    agent.context().spawn([this, &agent, name] -> Task<> {
      const Result<> chosen = co_await attempt(choose(agent, name));
      if (chosen) co_return;
      ctx_.notice(fmt::format("defaultPreset: {}; the session is read-only", chosen.error().message));
      co_await policies_.set_mode(agent, SandboxMode::read_only);
    });
  }

  Task<std::string> run_command(CommandCall& call) {
    if (!call.args.empty()) co_await choose(call.agent, call.args);
    std::string said = fmt::format("The permission preset is {}.", current(call.agent));
    if (!call.args.empty()) co_return said;
    for (const auto config = config_.get(); const auto& [name, preset] : config->presets) {
      const std::string& about = preset.description.empty() ? preset.name : preset.description;
      said += fmt::format("\n  {}: sandbox {}, approval {}{}{}", name, name_of(preset.sandbox),
                          name_of(preset.approval), about.empty() ? "" : ". ", about);
    }
    co_return said;
  }

 private:
  Context& ctx_;
  Setting<Config> config_;
  SandboxPolicy& policies_;
  PerAgent<std::string> chosen_;
};

Result<> apply(Context& ctx, const Config& /*config*/, Settings& settings, SandboxPolicy& policies,
               Commands& commands) {
  auto setting = DSH_TRY(Setting<Config>::bind(ctx, settings, "permission"));
  const std::string first = setting.get()->default_preset;
  auto* presets = &ctx.provide<PermissionPresets, Presets>(ctx, std::move(setting), policies);
  if (const Result<> known = first.empty() ? Result<>() : presets->check(first); !known)
    return fail("INVALID_CONFIG", "defaultPreset: {}", known.error().message);
  ctx.on<AgentCreated>([presets](const AgentCreated& created) { presets->start(created.agent); });
  DSH_TRY(commands.add(ctx, "permission",
                       {"Show or choose the sandbox mode and whether you are asked.", "[preset]",
                        std::bind_front(&Presets::run_command, presets)}));
  return {};
}

}  // namespace

Plugin permission_presets_plugin() { return define_plugin<apply>({.finds = {Approval::key}}); }

}  // namespace dsh
