#include "plugins/sandbox/policy.h"

#include "base/os/file.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/agent/events.h"
#include "plugins/approval/approval.h"
#include "plugins/prompt/system_prompt.h"
#include "plugins/session/sessions.h"

namespace dsh {

namespace {

struct ModeChosen {
  static constexpr std::string_view type = "sandbox/mode";
  static constexpr bool ignorable = true;

  SandboxMode mode = SandboxMode::workspace_write;

  void describe(Fields& fields) { fields.required("mode", mode); }
};

struct LastChoice : ModeChosen {
  static constexpr std::string_view key = "sandbox-mode/1";

  void apply(const SessionEvent& event) {
    if (const auto* chosen = event.as<ModeChosen>()) mode = chosen->mode;
  }
};

}  // namespace

Policy SandboxPolicy::for_session(const Session& session) const {
  Policy policy = for_folder(session.header().cwd);
  if (const auto* last = session.find_view<LastChoice>(); last && !mode_)
    policy.mode = std::min(policy.mode, last->mode);
  return policy;
}

Task<Policy> SandboxPolicy::for_call(const ToolCall& call, const Escalation& escalation) const {
  Policy policy = for_session(call.session());
  if (!escalation.mode) co_return policy;
  const SandboxMode wanted =
      *escalation.mode == WiderMode::workspace_write ? SandboxMode::workspace_write : SandboxMode::danger_full_access;
  if (wanted <= policy.mode) co_return policy;
  if (text::trim(escalation.justification).empty())
    co_return fail("INVALID_ARGS", "sandbox_permissions needs a justification");
  co_await require_approval(
      ctx_, {call.agent, call.name, call.id, fmt::format("run under {}: {}", name_of(wanted), escalation.justification),
             call.stop});
  policy.mode = wanted;
  co_return policy;
}

std::string denial_note(SandboxMode mode) {
  return fmt::format(
      "[sandbox: file access denied under {} mode]\nIf the task needs this access, repeat the call with "
      "sandbox_permissions and a justification.",
      name_of(mode));
}

namespace {

struct Config {
  std::optional<SandboxMode> mode;
  std::string workspace_root;

  void describe(Fields& fields) {
    fields.optional("mode", mode, "Defaults to DSH_PERMISSION_MODE, else workspace-write.");
    fields.sparse("workspaceRoot", workspace_root, "The writable folder. Defaults to each session's own.");
  }
};

std::string_view explain(SandboxMode mode) {
  if (mode == SandboxMode::read_only) return "you can read files and run commands, but no file can be written";
  if (mode == SandboxMode::workspace_write)
    return "you can write only in the workspace and in /tmp, and stores of secrets are hidden";
  return "nothing confines you, so take care outside the workspace";
}

Result<std::optional<SandboxMode>> chosen_mode(const Config& config) {
  const std::optional<std::string> name = os::env("DSH_PERMISSION_MODE");
  if (config.mode || !name) return config.mode;
  const Result<SandboxMode> mode = from_json<SandboxMode>(Json(*name));
  if (!mode) return fail("INVALID_CONFIG", "DSH_PERMISSION_MODE: {}", mode.error().message);
  return *mode;
}

Result<> apply(Context& ctx, const Config& config, SystemPrompt& prompt, Sessions& sessions) {
  const std::optional<SandboxMode> chosen = DSH_TRY(chosen_mode(config));
  std::string workspace;
  if (!config.workspace_root.empty()) workspace = DSH_TRY(os::real_path(os::expand_home(config.workspace_root)));
  const auto& policies = ctx.provide<SandboxPolicy>(ctx, chosen, std::move(workspace));

  sessions.project<LastChoice>(ctx);
  ctx.on<AgentCreated>([chosen](const AgentCreated& created) {
    Session& session = created.agent.session();
    const auto* last = session.find_view<LastChoice>();
    if (chosen && (!last || last->mode != *chosen)) session.append(ModeChosen{*chosen});
  });

  const auto text = [&policies](const Agent& agent, const CallConfig&) {
    const SandboxMode mode = policies.for_session(agent.session()).mode;
    return fmt::format("The sandbox mode is {}: {}.", name_of(mode), explain(mode));
  };
  DSH_TRY(prompt.add_section(ctx, "sandbox", {prompt_order::runtime, text}));
  return {};
}

}  // namespace

Plugin sandbox_policy_plugin() { return define_plugin<apply>({.finds = {Approval::key}}); }

}  // namespace dsh
