// The `budgets` service: limits on one run of an agent. Reaching one ends the turn, and the session can be resumed.
#pragma once

#include "plugins/agent/agent.h"

namespace dsh {

struct Limits {
  std::optional<int64_t> max_steps;
  std::optional<int64_t> max_tokens;
  std::optional<double> max_cost;
  std::optional<double> max_seconds;

  void describe(Fields& fields) {
    fields.optional("maxSteps", max_steps, "Steps, each of which is one reply of the model and its calls.").at_least(1);
    fields.optional("maxTokens", max_tokens, "Input, cached and output tokens of all requests.").at_least(1);
    fields.optional("maxCost", max_cost, "By the configured prices.").at_least(0);
    fields.optional("maxSeconds", max_seconds, "Time on the clock.").between(0.001, 1e9);
  }
};

class Budget {
 public:
  virtual ~Budget() = default;

  // BUDGET_EXCEEDED, once a limit has stopped the agent.
  virtual const std::optional<Error>& exceeded() const = 0;
  // For waits outside a turn, which the other limits do not end.
  virtual Stop time_up() const = 0;
  // The limits no longer apply.
  virtual void end() = 0;
};

class Budgets {
 public:
  static constexpr std::string_view key = "budgets";
  virtual ~Budgets() = default;

  // Fails with NO_PRICE if a cost is to be limited and cannot be known.
  virtual Result<> check(const Limits& limits, const CallConfig& model) const = 0;
  // Counts from now. What `limits` leaves open comes from the config. It applies until it is ended, or the agent is.
  virtual std::shared_ptr<Budget> start(Agent& agent, const Limits& limits) = 0;
};

}  // namespace dsh
