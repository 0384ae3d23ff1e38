#include "plugins/permissions/permission_presets.h"

#include "base/os/system.h"
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/agent/lineage.h"
#include "plugins/agent/per_agent.h"
#include "plugins/approval/approval.h"
#include "plugins/commands/commands.h"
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

  std::vector<std::string> names() const {
    std::vector<std::string> all;
    all.reserve(presets.size());
    for (const auto& [name, preset] : presets) all.push_back(name);
    return all;
  }

  Result<> check(const std::string& name) const {
    if (presets.contains(name)) return {};
    return fail("INVALID_VALUE", "there is no permission preset \"{}\"; there are: {}", text::one_line(name, 100),
                text::join(names(), ", "));
  }

  Checked find_mismatch() const {
    const Result<> known = default_preset.empty() ? Result<>() : check(default_preset);
    return known ? Checked() : Mismatch{"defaultPreset", known.error().message};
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

  std::vector<std::string> names() override { return config_.get()->names(); }
  Result<> check(const std::string& name) override { return config_.get()->check(name); }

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

  SandboxMode first_mode(SandboxMode otherwise) override {
    const auto config = config_.get();
    return default_applies(*config, otherwise) ? config->presets.at(config->default_preset).sandbox : otherwise;
  }

  void start(Agent& agent) {
    const Progress& progress = agent.session().progress();
    const SandboxMode mode = policies_.mode_of(agent.session());
    if (progress.at.turn > 0 || delegator_of(agent) || !default_applies(*config_.get(), mode)) return;
    // A session can have been given its mode before its first turn.
    if (progress.next_seq > 0 && first_mode(mode) > mode) return;
    const std::string name = config_.get()->default_preset;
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
  static bool default_applies(const Config& config, SandboxMode otherwise) {
    return !config.default_preset.empty() && !os::env("DSH_PERMISSION_MODE") && otherwise != SandboxMode::read_only;
  }

  Context& ctx_;
  Setting<Config> config_;
  SandboxPolicy& policies_;
  PerAgent<std::string> chosen_;
};

Result<> apply(Context& ctx, const Config& /*config*/, Settings& settings, SandboxPolicy& policies,
               Commands& commands) {
  auto setting = DSH_TRY(Setting<Config>::bind(ctx, settings, "permission"));
  auto* presets = &ctx.provide<PermissionPresets, Presets>(ctx, std::move(setting), policies);
  ctx.on<AgentCreated>([presets](const AgentCreated& created) { presets->start(created.agent); });
  DSH_TRY(commands.add(ctx, "permission",
                       {"Show or choose the sandbox mode and whether you are asked.", "[preset]",
                        std::bind_front(&Presets::run_command, presets)}));
  return {};
}

}  // namespace

Policy policy_for_new_session(const Context& ctx, const SandboxPolicy& policies, const std::string& folder) {
  Policy policy = policies.for_folder(folder);
  if (auto* presets = ctx.find<PermissionPresets>()) policy.mode = presets->first_mode(policy.mode);
  return policy;
}

Plugin permission_presets_plugin() { return define_plugin<apply>({.finds = {Approval::key}}); }

}  // namespace dsh
