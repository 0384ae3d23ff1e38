// The parts of a step that every loop needs: letting messages in, and asking the model.
#pragma once

#include "plugins/agent/agent.h"
#include "plugins/llm/llm.h"
#include "plugins/prompt/system_prompt.h"

namespace dsh {

struct ModelAnswer {
  std::vector<ToolCallBlock> calls;
  std::optional<TurnOutcome> ends_turn;  // Set when the reply failed or was cut off.
};

// Runs `agent/pre-step` on `messages` and the inbox, and logs the step's start. Returns false if it was rejected.
Task<bool> enter_step(Agent& agent, std::vector<Message> messages, Stop stop);

class ModelStep {
 public:
  ModelStep(Llm& llm, SystemPrompt& prompt) : llm_(llm), prompt_(prompt) {}

  // Sends the request that follows from the log, and logs the reply. Asks again while `agent/request-error` says so.
  Task<ModelAnswer> ask(Agent& agent, ToolSchemas tools, Stop stop);

 private:
  Task<> log_header(Agent& agent, ToolSchemas tools, Stop stop);

  Llm& llm_;
  SystemPrompt& prompt_;
  std::shared_ptr<const RequestHeader> latest_header_;  // Shared with the next session that builds the same one.
};

}  // namespace dsh
