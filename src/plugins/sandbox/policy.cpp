#include "plugins/sandbox/policy.h"

#include "base/os/file.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/approval/approval.h"
#include "plugins/prompt/system_prompt.h"

namespace dsh {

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

Result<> apply(Context& ctx, const Config& config, SystemPrompt& prompt) {
  const Result<SandboxMode> mode =
      config.mode ? *config.mode
                  : from_json<SandboxMode>(Json(os::env("DSH_PERMISSION_MODE").value_or("workspace-write")));
  if (!mode) return fail("INVALID_CONFIG", "DSH_PERMISSION_MODE: {}", mode.error().message);
  std::string workspace;
  if (!config.workspace_root.empty()) workspace = DSH_TRY(os::real_path(config.workspace_root));
  ctx.provide<SandboxPolicy>(ctx, *mode, std::move(workspace));
  const auto text = [mode = *mode](const Agent&, const CallConfig&) {
    return fmt::format("The sandbox mode is {}: {}.", name_of(mode), explain(mode));
  };
  DSH_TRY(prompt.add_section(ctx, "sandbox", {prompt_order::runtime, text}));
  return {};
}

}  // namespace

Plugin sandbox_policy_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
