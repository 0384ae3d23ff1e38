#include "plugins/sandbox/policy.h"

#include "base/os/file.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/events.h"
#include "kernel/plugin.h"
#include "plugins/agent/lineage.h"
#include "plugins/approval/approval.h"
#include "plugins/context/logged_context.h"
#include "plugins/prompt/system_prompt.h"
#include "plugins/sandbox/mode_chosen.h"
#include "plugins/session/sessions.h"

namespace dsh {

namespace {

struct LastChoice {
  static constexpr std::string_view key = "sandbox-mode/2";

  SandboxMode mode = SandboxMode::workspace_write;
  std::optional<SandboxMode> at_first_request;
  std::optional<SandboxMode> for_subagent;  // It closes after each task, and this must outlast that.

  void apply(const SessionEvent& event) {
    if (const auto* chosen = event.as<ModeChosen>()) {
      mode = chosen->mode;
      if (chosen->for_subagent) for_subagent = mode;
    }
    if (!at_first_request && event.as<logged::Header>()) at_first_request = mode;
  }
  void describe(Fields& fields) {
    fields.required("mode", mode);
    fields.optional("atFirstRequest", at_first_request);
    fields.optional("forSubagent", for_subagent);
  }
};

}  // namespace

SandboxMode SandboxPolicy::mode_of(const Session& session) const {
  const auto* last = session.find_view<LastChoice>();
  if (const Agent* delegator = delegator_of(ctx_, session)) {
    const SandboxMode inherited = mode_of(delegator->session());
    return last && last->for_subagent ? std::min(*last->for_subagent, inherited) : inherited;
  }
  if (const auto own = own_modes_.find(&session); own != own_modes_.end()) return own->second;
  return mode_.value_or(last ? std::min(last->mode, SandboxMode::workspace_write) : SandboxMode::workspace_write);
}

Result<> SandboxPolicy::add_root(const std::string& path) {
  const std::string real = DSH_TRY(os::real_path(os::expand_home(path)));
  if (const auto found = os::status(real); path.empty() || !found || found->kind != os::FileKind::directory)
    return fail("INVALID_WORKSPACE", "\"{}\" cannot be made writable: it is not a folder", path);
  further_roots_.push_back(real);
  return {};
}

Task<> SandboxPolicy::set_mode(Agent& agent, SandboxMode mode) {
  const SandboxMode before = mode_of(agent.session());
  own_modes_[&agent.session()] = mode;
  agent.session().append(ModeChosen{mode, delegator_of(agent) != nullptr});
  if (mode < before) co_await parallel(agent.scope(), SandboxNarrowed{{}, agent});
}

Effect SandboxPolicy::add_ban(Context& ctx, WriteBan ban) {
  return ctx.defer([this, place = bans_.insert(bans_.end(), std::move(ban))] { bans_.erase(place); });
}

const WriteBan* SandboxPolicy::ban_on(const Session& session) const {
  const auto ban =
      std::ranges::find_if(bans_, [&](const WriteBan& each) { return any_in_lineage(ctx_, session, each.holds); });
  return ban == bans_.end() ? nullptr : &*ban;
}

Policy SandboxPolicy::for_session(const Session& session) const {
  Policy policy = for_folder(session.header().cwd);
  policy.mode = ban_on(session) ? SandboxMode::read_only : mode_of(session);
  return policy;
}

Task<Policy> SandboxPolicy::for_call(const ToolCall& call, const Escalation& escalation) const {
  Policy policy = for_session(call.session());
  if (!escalation.mode) co_return policy;
  const SandboxMode wanted =
      *escalation.mode == WiderMode::workspace_write ? SandboxMode::workspace_write : SandboxMode::danger_full_access;
  if (wanted <= policy.mode) co_return policy;
  if (const WriteBan* ban = ban_on(call.session())) co_return fail("APPROVAL_DENIED", "{}", ban->explanation);
  if (text::trim(escalation.justification).empty())
    co_return fail("INVALID_ARGS", "sandbox_permissions needs a justification");
  ApprovalRequest request{call.agent,
                          call.name,
                          call.id,
                          call.arguments,
                          fmt::format("run under {}: {}", name_of(wanted), escalation.justification),
                          call.stop};
  request.wider_mode = name_of(wanted);
  co_await require_approval(ctx_, std::move(request));
  policy.mode = wanted;
  co_return policy;
}

std::string denial_note(SandboxMode mode) {
  return fmt::format(
      "[sandbox: file access denied under {} mode]\nIf the task needs this access, repeat the call with "
      "sandbox_permissions and a justification. For lasting access to a folder, the user can give --add-dir. Git's "
      "hooks and config, and .dsh, are never writable without approval.",
      name_of(mode));
}

namespace {

struct Config {
  std::optional<SandboxMode> mode;
  std::string workspace_root;
  std::vector<std::string> writable_roots;

  void describe(Fields& fields) {
    fields.optional("mode", mode, "Defaults to DSH_PERMISSION_MODE, else workspace-write.");
    fields.sparse("workspaceRoot", workspace_root, "The writable folder. Defaults to each session's own.");
    fields.sparse("writableRoots", writable_roots, "Further ones, as --add-dir gives.");
  }
};

std::string_view explain(SandboxMode mode) {
  if (mode == SandboxMode::read_only) return "you can read files and run commands, but no file can be written";
  if (mode == SandboxMode::workspace_write)
    return "you can write only in the workspace and in /tmp, stores of secrets are hidden, and the network is reached "
           "through an HTTP proxy that asks the user about new hosts";
  return "nothing confines you, so take care outside the workspace";
}

std::string sentence_for(SandboxMode mode) {
  return fmt::format("The sandbox mode is {}: {}.", name_of(mode), explain(mode));
}

Result<std::optional<SandboxMode>> chosen_mode(const Config& config) {
  const std::optional<std::string> name = os::env("DSH_PERMISSION_MODE");
  if (config.mode || !name) return config.mode;
  const Result<SandboxMode> mode = from_json<SandboxMode>(Json(*name));
  if (!mode) return fail("INVALID_CONFIG", "DSH_PERMISSION_MODE: {}", mode.error().message);
  return *mode;
}

Result<> apply(Context& ctx, const Config& config, SystemPrompt& prompt, LoggedContext& context, Sessions& sessions) {
  const std::optional<SandboxMode> chosen = DSH_TRY(chosen_mode(config));
  std::string workspace;
  if (!config.workspace_root.empty()) workspace = DSH_TRY(os::real_path(os::expand_home(config.workspace_root)));
  auto& policies = ctx.provide<SandboxPolicy>(ctx, chosen, std::move(workspace));
  for (const std::string& root : config.writable_roots) DSH_TRY(policies.add_root(root));
  ctx.on<AgentDisposing>(
      [&policies](const AgentDisposing& event) -> Task<> { co_return policies.forget(event.agent); });

  sessions.project<LastChoice>(ctx);
  ctx.on<AgentCreated>([chosen, &policies](const AgentCreated& created) {
    Session& session = created.agent.session();
    const auto* last = session.find_view<LastChoice>();
    const auto mode = delegator_of(created.agent) ? policies.mode_of(session) : chosen;
    if (mode && (!last || last->mode != *mode)) session.append(ModeChosen{*mode});
  });

  // The prompt keeps the first mode, for the provider's cache, and a note tells of any other.
  const auto first_mode = [&policies](const Agent& agent) {
    const Agent* author = &agent;  // A forked subagent has its parent's prompt.
    while (author->session().header().seed_length && delegator_of(*author)) author = delegator_of(*author);
    const auto* choice = author->session().find_view<LastChoice>();
    return choice && choice->at_first_request ? *choice->at_first_request : policies.mode_of(agent.session());
  };
  const auto section = [first_mode, &policies](const Agent& agent, const CallConfig&) {
    const std::string roots = text::join(policies.for_session(agent.session()).further_roots, ", ");
    return sentence_for(first_mode(agent)) +
           (roots.empty() ? "" : fmt::format(" These folders count as part of the workspace: {}.", roots));
  };
  const auto note = [first_mode, &policies](const NoteRequest& request) {
    const SandboxMode mode = policies.mode_of(request.agent.session());
    return ready(mode == first_mode(request.agent)
                     ? Notes()
                     : Notes{{"sandbox", "The user has changed the mode. " + sentence_for(mode)}});
  };
  DSH_TRY(prompt.add_section(ctx, "sandbox", {prompt_order::runtime, section}));
  DSH_TRY(context.add(ctx, "sandbox-policy",
                      {Refresh::each_turn, note, "The sandbox mode is again as the system prompt says."}));
  return {};
}

}  // namespace

Plugin sandbox_policy_plugin() { return define_plugin<apply>({.finds = {Approval::key}}); }

}  // namespace dsh
