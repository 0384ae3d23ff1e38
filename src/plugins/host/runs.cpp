#include "plugins/host/runs.h"

#include <algorithm>

#include "plugins/agent/lineage.h"
#include "plugins/schema/structured_answer.h"
#include "plugins/subagents/subagents.h"
#include "plugins/tools/events.h"

namespace dsh {
namespace {

constexpr int max_corrections = 3;

}  // namespace

Runs::Runs(Agent& agent, Budgets& budgets) : agent_(agent), budgets_(budgets) {
  Context& ctx = agent.context();
  ctx.on<InboxInserted>([this](const InboxInserted& event) { on_inserted(event.message); });
  ctx.on<InboxClaimed>([this](const InboxClaimed& event) { on_claimed(event.message); });
  ctx.on<InboxDiscarded>([this](const InboxDiscarded& event) {
    if (const auto run = std::ranges::find(runs_, event.message.id, &Run::message_id); run != runs_.end())
      finish(std::shared_ptr(*run), {TurnEnding::aborted});
  });
  ctx.on<ToolFinished>([this](const ToolFinished& finished) {
    if (!finished.call.concludes_turn) return;
    for (const auto& run : in_state(Run::State::active)) run->result.final_response = text_of(finished.result.content);
  });
  ctx.on<SubagentSpent>([this](const SubagentSpent& event) {
    for (const auto& run : in_state(Run::State::active)) run->result.usage += event.spent.usage;
  });
  // While a run waits for subagents, there is no turn whose end would finish it.
  ctx.on<AgentInterrupted>([this](const AgentInterrupted& event) {
    if (agent_.status() == AgentStatus::idle) finish_active({TurnEnding::aborted, {}, event.cause});
  });
  ctx.on<PreStep>(std::bind_front(&Runs::state_schemas, this));
  ctx.on<TurnStopping>(std::bind_front(&Runs::check_outputs, this));
}

std::shared_ptr<Run> Runs::follow(std::string message_id, RunOptions options) {
  return runs_.emplace_back(std::make_shared<Run>(std::move(message_id), std::move(options)));
}

std::vector<std::shared_ptr<Run>> Runs::in_state(Run::State state) const {
  std::vector<std::shared_ptr<Run>> found;
  std::ranges::copy_if(runs_, std::back_inserter(found), [&](const auto& run) { return run->state == state; });
  return found;
}

void Runs::cancel(const std::shared_ptr<Run>& run) {
  run->cancelled = true;
  if (run->command) run->command->canceller.cancel();
  if (run->state == Run::State::active) agent_.interrupt({"user"});
  if (run->state == Run::State::waiting) std::ignore = agent_.withdraw(run->message_id);
}

void Runs::cancel_named(std::string_view name) {
  for (const auto& run : std::vector(runs_)) {
    if (!name.empty() && run->options.name == name) cancel(run);
  }
}

// A command queues its work as it begins, so the message belongs to the one that began last.
void Runs::on_inserted(const Message& message) {
  const std::vector<Message>& queue = agent_.session().inbox().next_turn;
  if (queue.empty() || queue.back().id != message.id || std::ranges::count(runs_, message.id, &Run::message_id) > 0)
    return;
  const auto latest = std::find_if(runs_.rbegin(), runs_.rend(), [](const auto& run) {
    return run->command && !run->command->pass && run->message_id.empty();
  });
  if (latest != runs_.rend()) (*latest)->message_id = message.id;
}

void Runs::on_claimed(const Message& message) {
  const auto run = std::ranges::find(runs_, message.id, &Run::message_id);
  if (run != runs_.end()) (*run)->state = Run::State::active;
  if (!budget_) budget_ = budgets_.start(agent_, run != runs_.end() ? (*run)->options.limits : Limits());
}

bool Runs::goes_on_by_itself() const {
  const std::vector<Message>& queue = agent_.session().inbox().next_turn;
  if (!queue.empty()) return queue.front().source.kind != "user";
  const std::vector<Message>& steering = agent_.session().inbox().next_step;
  return std::ranges::any_of(steering, [](const Message& one) { return one.source.details.contains("subagentId"); });
}

bool Runs::awaits_subagents() const {
  const auto* subagents = agent_.context().find<Subagents>();
  return subagents && subagents->expected_by(agent_) > 0;
}

void Runs::on_event(const SessionEvent& event) {
  if (event.as<logged::TurnStart>()) {
    if (agent_.last_outcome().kind != TurnEnding::completed || !goes_on_by_itself())
      finish_active(agent_.last_outcome());
    // Between two rounds there was no turn to end.
    if (std::ranges::any_of(in_state(Run::State::active), &Run::cancelled)) agent_.interrupt({"user"});
  } else if (event.type == "command/run") {
    const Json data = to_json(event.data);
    for (const auto& run : runs_) {
      if (run->command && run->command->id == string_of(member(data, "commandId"))) run->command->pass.reset();
    }
  } else if (const auto* reply = event.as<logged::AssistantMessage>(); reply && !event.replaces) {
    for (const auto& run : in_state(Run::State::active)) {
      run->result.final_response = text_of(reply->message.content);
      run->result.output.reset();
      run->result.usage += reply->usage.value_or(Usage());
      ++run->result.steps;
    }
  }
}

void Runs::on_idle() {
  if (agent_.last_outcome().kind != TurnEnding::completed || !awaits_subagents()) finish_active(agent_.last_outcome());
  // An interrupt, a disposal or a log that cannot be kept may leave messages waiting.
  const bool failed = agent_.last_outcome().kind == TurnEnding::error;
  for (const auto& run : in_state(Run::State::waiting)) {
    if (!run->message_id.empty()) finish(run, failed ? agent_.last_outcome() : TurnOutcome{TurnEnding::aborted});
  }
}

void Runs::on_closed() {
  for (const auto& run : std::vector(runs_)) finish(run, {TurnEnding::aborted});
}

void Runs::finish_active(TurnOutcome outcome) {
  if (const auto budget = std::exchange(budget_, nullptr)) {
    budget->end();
    if (const auto& exceeded = budget->exceeded(); exceeded && outcome.kind != TurnEnding::completed)
      outcome = {TurnEnding::error, Failure{*exceeded}};
  }
  for (const auto& run : in_state(Run::State::active)) finish(run, outcome);
}

void Runs::finish(const std::shared_ptr<Run>& run, TurnOutcome outcome) {
  RunResult& result = run->result;
  if (outcome.kind == TurnEnding::completed && run->options.output_schema && !result.output)
    outcome = {TurnEnding::error, result.error.value_or(Failure{{"INVALID_OUTPUT", "the turn ended with no answer"}})};
  result.finish_reason = outcome.kind;
  result.error = std::move(outcome.error);
  run->state = Run::State::done;
  run->ended.notify();
  forget(run);
}

Task<StepDecision> Runs::state_schemas(PreStep& step, const Next<StepDecision>& next) {
  for (const auto& run : runs_) {
    const auto& schema = run->options.output_schema;
    if (schema && std::ranges::count(step.messages, run->message_id, &Message::id) > 0)
      step.messages.push_back(ask_for_structure(*schema));
  }
  return next();
}

Task<> Runs::check_outputs(const TurnStopping& stopping) {
  if (goes_on_by_itself() || awaits_subagents() || !agent_.session().inbox().next_step.empty()) co_return;
  for (const auto& run : in_state(Run::State::active)) {
    const auto& schema = run->options.output_schema;
    if (!schema) continue;
    Result<Json> output = co_await attempt(read_structured(*schema, run->result.final_response, stopping.stop));
    if (output) {
      run->result.output = std::move(*output);
      continue;
    }
    if (output.error().code != "INVALID_OUTPUT") co_await Failed(output.error());
    run->result.error = Failure{output.error()};
    if (run->corrections++ < max_corrections) agent_.steer(ask_for_structure(*schema, output.error().message));
  }
}

}  // namespace dsh
