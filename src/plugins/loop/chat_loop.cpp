// Another loop: one request a turn, with no tools. For plain questions, and for models that cannot call tools.
#include "kernel/plugin.h"
#include "plugins/loop/model_step.h"

namespace dsh {
namespace {

class ChatLoop : public AgentLoop {
 public:
  explicit ChatLoop(ModelStep model) : model_(std::move(model)) {}

  Task<TurnOutcome> run_turn(Agent& agent, std::vector<Message> prompt, Stop stop) override {
    if (!co_await enter_step(agent, std::move(prompt), stop)) co_return {TurnEnding::blocked};
    const ModelAnswer answer = co_await model_.ask(agent, nullptr, stop);
    co_return answer.ends_turn.value_or(TurnOutcome{TurnEnding::completed});
  }

 private:
  ModelStep model_;
};

void apply(Context& ctx, Llm& llm, SystemPrompt& prompt) { ctx.provide<AgentLoop, ChatLoop>(ModelStep(llm, prompt)); }

}  // namespace

Plugin agent_loop_chat_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
