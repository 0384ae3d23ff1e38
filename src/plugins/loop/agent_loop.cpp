// The default loop: ask the model, run the tools that it calls, and go on until it calls none.
#include "kernel/events.h"
#include "kernel/plugin.h"
#include "plugins/agent/events.h"
#include "plugins/loop/model_step.h"
#include "plugins/settings/settings.h"
#include "plugins/tools/tools.h"

namespace dsh {
namespace {

struct Config {
  int max_parallel_tool_calls = 10;

  void describe(Fields& fields) { fields.optional("maxParallelToolCalls", max_parallel_tool_calls).at_least(1); }
};

class ToolLoop : public AgentLoop {
 public:
  ToolLoop(Setting<Config> config, ModelStep model, Tools& tools)
      : config_(std::move(config)), model_(std::move(model)), tools_(tools) {}

  Task<TurnOutcome> run_turn(Agent& agent, std::vector<Message> prompt, Stop stop) override {
    Session& session = agent.session();
    while (co_await enter_step(agent, std::exchange(prompt, {}), stop)) {
      const ModelAnswer answer = co_await model_.ask(agent, tools_.schemas(agent.scope()), stop);
      if (answer.ends_turn) co_return *answer.ends_turn;

      const bool concluded = co_await tools_.run_all(agent, answer.calls, config_.get()->max_parallel_tool_calls, stop);
      session.append(logged::StepEnd{session.progress().at});

      if (concluded) co_return {TurnEnding::completed};
      if (!answer.calls.empty() || !session.inbox().next_step.empty()) continue;
      co_await serial(agent.scope(), TurnStopping{{agent, session.progress().at, stop}});
      if (session.inbox().next_step.empty()) co_return {TurnEnding::completed};
    }
    co_return {TurnEnding::blocked};
  }

 private:
  Setting<Config> config_;
  ModelStep model_;
  Tools& tools_;
};

Result<> apply(Context& ctx, const Config& /*config*/, Llm& llm, SystemPrompt& prompt, Tools& tools,
               Settings& settings) {
  ctx.provide<AgentLoop, ToolLoop>(DSH_TRY(Setting<Config>::bind(ctx, settings, "agent-loop")), ModelStep(llm, prompt),
                                   tools);
  return {};
}

}  // namespace

Plugin agent_loop_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
