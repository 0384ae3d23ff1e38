#include "plugins/budget/budget.h"

#include "kernel/plugin.h"
#include "plugins/agent/events.h"
#include "plugins/compaction/token_meter.h"
#include "plugins/llm/llm.h"
#include "plugins/stats/prices.h"

namespace dsh {
namespace {

Result<double> cost_of(const Context& ctx, const CallConfig& model, const Usage& usage) {
  const Prices* prices = ctx.find<Prices>();
  if (const auto cost = prices ? prices->cost(model.provider, model.model, usage) : std::nullopt) return *cost;
  return fail("NO_PRICE",
              "a cost limit needs the price of {0}/{1}. Add it to settings.yaml, for a million tokens: "
              "prices: {{models: {{\"{0}/{1}\": {{input: 1.0, output: 4.0}}}}}}",
              model.provider, model.model);
}

// A server that reports no usage must not make a budget endless.
Usage usage_of(const LlmRequest& request, const Reply& reply) {
  if (reply.usage) return *reply.usage;
  if (reply.content.empty()) return {};
  Usage usage{estimate_tokens(*request.header), estimate_tokens(Message{.content = reply.content})};
  for (const auto& message : request.history->messages) usage.input_tokens += estimate_tokens(*message);
  return usage;
}

// Even where the policy is to retry always.
Task<ErrorAction> forbid_retry(RequestError& error, const Next<ErrorAction>& next) {
  const std::string& code = error.failure.error.code;
  return code == "BUDGET_EXCEEDED" || code == "NO_PRICE" ? ready(ErrorAction()) : next();
}

class AgentBudget : public Budget, public std::enable_shared_from_this<AgentBudget> {
 public:
  AgentBudget(Agent& agent, const Limits& limits) : agent_(agent), limits_(limits) {}

  void start() {
    Context& ctx = agent_.context();
    const auto self = shared_from_this();  // A request may outlast the budget's end.
    if (limits_.max_steps || limits_.max_tokens || limits_.max_cost)
      effects_.push_back(ctx.on<PreStep>(std::bind_front(&AgentBudget::admit_step, self), {.prepend = true}));
    if (limits_.max_tokens || limits_.max_cost) {
      effects_.push_back(ctx.on<LlmRequest>(std::bind_front(&AgentBudget::count, self)));
      effects_.push_back(ctx.on<RequestError>(forbid_retry, {.prepend = true}));
    }
    if (!limits_.max_seconds) return;
    effects_.push_back(ctx.defer([self] { self->deadline_.cancel(); }));
    deadline_.set(std::chrono::ceil<Millis>(std::chrono::duration<double>(*limits_.max_seconds)), [this] {
      std::ignore = stop_at(fmt::format("{} s", *limits_.max_seconds));
      agent_.interrupt({"budget"});
      time_up_.cancel();
    });
  }

  const std::optional<Error>& exceeded() const override { return exceeded_; }
  Stop time_up() const override { return time_up_.token(); }
  void end() override {
    for (Effect& effect : std::exchange(effects_, {})) effect.undo();
  }

 private:
  Result<> stop_at(std::string_view limit) {
    if (!exceeded_) exceeded_ = fail("BUDGET_EXCEEDED", "the run reached its limit of {}", limit).error();
    return Failed(*exceeded_);
  }

  Result<> check_spending() {
    if (limits_.max_tokens && tokens_ >= *limits_.max_tokens)
      return stop_at(fmt::format("{} tokens, having used {}", *limits_.max_tokens, tokens_));
    if (limits_.max_cost && cost_ >= *limits_.max_cost)
      return stop_at(fmt::format("{} in cost, having spent {:.4f}", *limits_.max_cost, cost_));
    return {};
  }

  Task<StepDecision> admit_step(PreStep& /*step*/, Next<StepDecision> next) {
    if (limits_.max_steps && steps_++ >= *limits_.max_steps)
      co_await stop_at(fmt::format("{} steps", *limits_.max_steps));
    co_await check_spending();
    co_return co_await next();
  }

  // Sees every request in the agent's scope: retries, summaries and titles too.
  Task<Reply> count(LlmRequest& request, Next<Reply> next) {
    const CallConfig model = request.header->config;
    if (limits_.max_cost) co_await cost_of(agent_.context(), model, {});
    co_await check_spending();
    Reply reply = co_await next();
    const Usage usage = usage_of(request, reply);
    tokens_ += usage.total_tokens();
    cost_ += cost_of(agent_.context(), model, usage).value_or(0);
    co_return reply;
  }

  Agent& agent_;
  Limits limits_;
  int64_t steps_ = 0;
  int64_t tokens_ = 0;
  double cost_ = 0;
  std::optional<Error> exceeded_;
  Canceller time_up_;
  Timer deadline_;
  std::vector<Effect> effects_;
};

class LocalBudgets : public Budgets {
 public:
  LocalBudgets(const Context& ctx, const Limits& defaults) : ctx_(ctx), defaults_(defaults) {}

  Result<> check(const Limits& limits, const CallConfig& model) const override {
    if (limits.max_cost || defaults_.max_cost) DSH_TRY(cost_of(ctx_, model, {}));
    return {};
  }

  std::shared_ptr<Budget> start(Agent& agent, const Limits& limits) override {
    const auto either = [&](auto member) { return limits.*member ? limits.*member : defaults_.*member; };
    auto budget = std::make_shared<AgentBudget>(agent, Limits{either(&Limits::max_steps), either(&Limits::max_tokens),
                                                              either(&Limits::max_cost), either(&Limits::max_seconds)});
    budget->start();
    return budget;
  }

 private:
  const Context& ctx_;
  const Limits& defaults_;
};

void apply(Context& ctx, const Limits& defaults) { ctx.provide<Budgets, LocalBudgets>(ctx, defaults); }

}  // namespace

Plugin budget_plugin() { return define_plugin<apply>({.finds = {Prices::key}}); }

}  // namespace dsh
