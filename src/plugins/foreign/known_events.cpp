#include "plugins/foreign/known_events.h"

#include "base/text.h"
#include "plugins/agent/events.h"
#include "plugins/agent/expects.h"
#include "plugins/agent/lineage.h"
#include "plugins/approval/approval.h"
#include "plugins/fs/events.h"
#include "plugins/goal/goal.h"
#include "plugins/jobs/jobs.h"
#include "plugins/llm/llm.h"
#include "plugins/prompt/system_prompt.h"
#include "plugins/questions/questions.h"
#include "plugins/sandbox/policy.h"
#include "plugins/session/sessions.h"
#include "plugins/settings/settings.h"
#include "plugins/subagents/subagents.h"
#include "plugins/tools/events.h"

namespace dsh::foreign {

Result<> require_known_event(std::string_view name) {
  constexpr std::array known{
      AgentCreated::name,       AgentDisposing::name,  AgentExpects::name,   AgentRequest::name,
      AgentStatusChanged::name, ApprovalRequest::name, AskUser::name,        AssemblePrompt::name,
      EditIntent::name,         Execute::name,         FileObserved::name,   GoalChanged::name,
      InboxClaimed::name,       InboxDiscarded::name,  InboxInserted::name,  JobFinished::name,
      LlmDispatch::name,        LlmRequest::name,      Notice::name,         PostExecute::name,
      PreExecute::name,         PreRequest::name,      PreStep::name,        RequestError::name,
      SandboxNarrowed::name,    SessionAppended::name, SessionDeleted::name, SessionFlush::name,
      ToolFinished::name,       ToolGuard::name,       TurnStopping::name,   WriteIntent::name,
      AgentInterrupted::name,   SubagentStarted::name, SubagentEnded::name,  SubagentSpent::name,
      SettingsUpdated::name,
  };
  if (std::ranges::count(known, name) > 0) return {};
  return fail("PLUGIN_FAILED", "it listens to \"{}\", and there is no such event{}", text::one_line(name, 100),
              text::suggestion(name, known));
}

}  // namespace dsh::foreign
