// After each call: has the world audit it, and explains failures that the sandbox is likely to have caused.
#include "plugins/sandbox/notes.h"

#include "base/text.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/sandbox/policy.h"
#include "plugins/sandbox/tool_caches.h"
#include "plugins/tools/events.h"
#include "plugins/world/worlds.h"

namespace dsh {
namespace {

struct Quarantined {
  static constexpr std::string_view type = "sandbox/quarantined";
  static constexpr bool ignorable = true;

  std::string call_id;
  std::vector<std::string> findings;

  void describe(Fields& fields) {
    fields.required("callId", call_id);
    fields.required("findings", findings);
  }
};

bool mentions_any(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return text.contains(phrase); });
}

// A hidden folder looks empty, and a missing network looks broken.
std::vector<std::string> explanations_of(const ToolResult& result, const Sandbox& sandbox, const Launch& launch) {
  std::string text = text_of(result.content);
  std::vector<std::string> notes;
  if (!result.error && !text.contains("[exit code: ") && !text.contains("[stderr]")) return notes;
  for (const std::string& readable :
       {launch.spill_folder(), launch.skills_folder(), fmt::format("{}/{}", launch.home, tool_caches_folder)})
    text = text::replace_all(text, readable, "");
  for (const std::string& path : sandbox.hidden_paths()) {
    if (text.contains(path + '/') || text.contains(path + ':') || text.contains(path + '\''))
      notes.push_back(path + " is hidden, since it may hold secrets. Only a call with approval can read it");
  }
  if (mentions_any(text, {"Temporary failure in name resolution", "Network is unreachable", "EAI_AGAIN"})) {
    notes.emplace_back(
        "there is no DNS and no direct network. Use the proxy in HTTPS_PROXY, or ask for a port with sandbox_port");
  }
  return notes;
}

void apply(Context& ctx, Worlds& worlds, Sandbox& sandbox, SandboxPolicy& policies, Launch& launch) {
  ctx.on<PostExecute>([&](PostExecute& event, Next<PostToolDecision> next) -> Task<PostToolDecision> {
    Session& session = event.call.session();
    Policy policy = policies.for_session(session);
    if (policy.mode == SandboxMode::danger_full_access) co_return co_await next();
    add_sandbox_notes(event.result, explanations_of(event.result, sandbox, launch));
    policy.mode = SandboxMode::workspace_write;  // A read-only session's call may have been allowed that much.
    if (const std::shared_ptr<World> world = worlds.find(policy)) {
      const std::vector<std::string> findings = co_await world->take_findings();
      if (!findings.empty()) session.append(Quarantined{event.call.id, findings});
      add_sandbox_notes(event.result, findings);
    }
    co_return co_await next();
  });
}

}  // namespace

Plugin sandbox_notes_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
