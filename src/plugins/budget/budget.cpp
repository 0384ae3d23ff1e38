#include "plugins/budget/budget.h"

#include "kernel/plugin.h"
#include "plugins/agent/agents.h"
#include "plugins/compaction/token_meter.h"
#include "plugins/llm/llm.h"
#include "plugins/stats/prices.h"
#include "plugins/subagents/subagents.h"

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

// Covers an agent and all that work for it.
class AgentBudget : public Budget, public std::enable_shared_from_this<AgentBudget> {
 public:
  AgentBudget(Context& ctx, const Limits& limits) : ctx_(ctx), limits_(limits) {}

  void start(Agent& agent) {
    if (!limits_.max_steps && !limits_.max_tokens && !limits_.max_cost && !limits_.max_seconds) return;
    cover(agent);
    root_ = &agent;
    const auto self = shared_from_this();
    // A child that has stayed open since an earlier run joins with its next task.
    watching_.push_back(ctx_.on<SubagentStarted>([self](const SubagentStarted& started) {
      const auto* agents = self->ctx_.find<Agents>();
      Agent* child = agents ? agents->find(started.child.id) : nullptr;
      if (child && self->covered_.contains(&started.parent)) self->cover(*child);
    }));
    watching_.push_back(ctx_.on<SubagentEnded>([self](const SubagentEnded& ended) {
      const auto child = std::ranges::find(self->covered_, ended.child.id, [](auto& one) { return one.first->id(); });
      if (child != self->covered_.end() && child->first != self->root_) self->uncover(child->first);
    }));
    watching_.push_back(ctx_.on<SubagentSpent>(std::bind_front(&AgentBudget::count_outside, self)));
    if (!limits_.max_seconds) return;
    deadline_.set(std::chrono::ceil<Millis>(std::chrono::duration<double>(*limits_.max_seconds)), [this] {
      const auto alive = shared_from_this();
      std::ignore = stop_at(fmt::format("{} s", *limits_.max_seconds));
      if (root_) root_->interrupt({"budget"});
      for (const auto& [covered, effects] : std::map(covered_)) covered->interrupt({"budget"});
      time_up_.cancel();
    });
  }

  const std::optional<Error>& exceeded() const override { return exceeded_; }
  Stop time_up() const override { return time_up_.token(); }
  // Children that are still at work stay covered.
  void end() override { uncover(root_); }

 private:
  void cover(Agent& agent) {
    if (covered_.contains(&agent)) return;
    Context& own = agent.context();
    const auto self = shared_from_this();  // A request may outlast the budget's end.
    std::vector<Effect>& effects = covered_[&agent];
    effects.push_back(own.defer([self, &agent] { self->uncover(&agent); }));
    effects.push_back(own.on<PreStep>(std::bind_front(&AgentBudget::admit_step, self), {.prepend = true}));
    if (!limits_.max_tokens && !limits_.max_cost) return;
    effects.push_back(own.on<LlmRequest>(std::bind_front(&AgentBudget::count, self)));
    effects.push_back(own.on<RequestError>(forbid_retry, {.prepend = true}));
  }

  void uncover(Agent* agent) {
    const auto alive = shared_from_this();
    const auto covered = covered_.extract(agent);
    if (!covered) return;
    if (agent == root_) root_ = nullptr;
    for (Effect& effect : covered.mapped()) effect.undo();
    if (!covered_.empty()) return;
    deadline_.cancel();
    for (Effect& effect : std::exchange(watching_, {})) effect.undo();
  }

  // Another product cannot be asked before each request, so it is stopped afterwards.
  void count_outside(const SubagentSpent& event) {
    if (!event.outside || !covered_.contains(&event.child)) return;
    tokens_ += event.spent.usage.total_tokens();
    cost_ += event.spent.cost.value_or(0);
    if (limits_.max_cost && !event.spent.cost && !exceeded_) {
      if (const auto price = cost_of(ctx_, {event.spent.provider, event.spent.model}, {}); !price)
        exceeded_ = price.error();
    }
    if (check_spending()) return;
    event.child.context().spawn([&child = event.child] -> Task<> {
      co_await sleep_for(Millis(0));  // Its provider is in the middle of a report.
      child.interrupt({"budget"});
    });
  }

  Result<> stop_at(std::string_view limit) {
    if (!exceeded_) exceeded_ = fail("BUDGET_EXCEEDED", "the run reached its limit of {}", limit).error();
    return Failed(*exceeded_);
  }

  Result<> check_spending() {
    if (exceeded_) return Failed(*exceeded_);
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
    if (limits_.max_cost) co_await cost_of(ctx_, model, {});
    co_await check_spending();
    Reply reply = co_await next();
    const Usage usage = usage_of(request, reply);
    tokens_ += usage.total_tokens();
    cost_ += cost_of(ctx_, model, usage).value_or(0);
    co_return reply;
  }

  Context& ctx_;
  Limits limits_;
  int64_t steps_ = 0;
  int64_t tokens_ = 0;
  double cost_ = 0;
  std::optional<Error> exceeded_;
  Canceller time_up_;
  Timer deadline_;
  Agent* root_ = nullptr;  // Null once its run has ended.
  std::map<Agent*, std::vector<Effect>> covered_;
  std::vector<Effect> watching_;
};

class LocalBudgets : public Budgets {
 public:
  LocalBudgets(Context& ctx, const Limits& defaults) : ctx_(ctx), defaults_(defaults) {}

  Result<> check(const Limits& limits, const CallConfig& model) const override {
    if (limits.max_cost || defaults_.max_cost) DSH_TRY(cost_of(ctx_, model, {}));
    return {};
  }

  std::shared_ptr<Budget> start(Agent& agent, const Limits& limits) override {
    const auto either = [&](auto member) { return limits.*member ? limits.*member : defaults_.*member; };
    auto budget = std::make_shared<AgentBudget>(ctx_, Limits{either(&Limits::max_steps), either(&Limits::max_tokens),
                                                             either(&Limits::max_cost), either(&Limits::max_seconds)});
    budget->start(agent);
    return budget;
  }

 private:
  Context& ctx_;
  const Limits& defaults_;
};

void apply(Context& ctx, const Limits& defaults) { ctx.provide<Budgets, LocalBudgets>(ctx, defaults); }

}  // namespace

Plugin budget_plugin() { return define_plugin<apply>({.finds = {Agents::key, Prices::key}}); }

}  // namespace dsh
