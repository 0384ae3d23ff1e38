#include "plugins/subagents/outside_loop.h"

#include "base/os/system.h"
#include "base/text.h"
#include "plugins/agent/lineage.h"
#include "plugins/context/logged_context.h"
#include "plugins/plan/plan.h"

namespace dsh::subagents {
namespace {

constexpr size_t max_result_bytes = 50'000;
constexpr int silences_per_call = 6;     // A command may rightly be quiet for long.
constexpr size_t bytes_per_event = 100;  // So that a flood of empty reports counts too.

std::string prompt_of(const std::vector<Message>& messages) {
  std::vector<std::string> texts;
  texts.reserve(messages.size());
  for (const Message& message : messages) texts.push_back(text_of(message.content));
  return text::join(texts, "\n\n");
}

}  // namespace

void OutsideLoop::attach(Agent& agent) {
  agent_ = &agent;
  agent.context().on<InboxInserted>([this](const InboxInserted& /*event*/) { inbox_changed_.notify(); });
  agent.context().on<SandboxNarrowed>([this](const SandboxNarrowed& /*event*/) { return follow_policy(); });
}

Task<TurnOutcome> OutsideLoop::run_turn(Agent& /*agent*/, std::vector<Message> prompt, Stop stop) {
  do {
    std::optional<std::string> text = co_await admit(std::exchange(prompt, {}), stop);
    if (!text) co_return {TurnEnding::blocked};
    co_await supervise(std::move(*text), stop);
  } while (!session().inbox().next_step.empty());
  co_return {TurnEnding::completed};
}

// Budgets and policies have their say as in any step. Notes stay out, since the product gathers its own.
Task<std::optional<std::string>> OutsideLoop::admit(std::vector<Message> messages, Stop stop) {
  const StepId at = session().progress().at;
  PreStep event{{*agent_, {at.turn, at.step + 1}, stop}, agent_->claim_step_messages()};
  std::ranges::move(messages, std::back_inserter(event.messages));
  StepDecision decision = co_await waterfall(agent_->scope(), event,
                                             [&] { return ready(StepDecision{StepVerdict::enter, event.messages}); });
  if (decision.kind == StepVerdict::reject) co_return std::nullopt;
  std::erase_if(decision.messages, is_context_note);
  std::string prompt = prompt_of(decision.messages);
  steered_ = std::move(decision.messages);
  next_step();
  co_return prompt;
}

Task<> OutsideLoop::supervise(std::string prompt, Stop stop) {
  const Turnstile::Pass pass = co_await using_product_->enter(stop);
  Canceller run(stop);
  run_ = &run;
  fault_.reset();
  recorded_bytes_ = 0;
  keep_alive();
  const Result<> ran = co_await attempt(converse(std::move(prompt), run.token()));
  if (run.timed_out())
    stop_with({"SUBAGENT_HUNG", fmt::format("it gave no sign of life for {} ms", patience_.count())});
  run_ = nullptr;

  if (!streamed_.empty()) log_reply({TextBlock{streamed_}}, !ran || run.token().stop_requested());
  if (!thoughts_.empty()) log_reply({});
  // The turn's end answers the calls that are still open, so it must come next.
  const bool was_whole = open_calls_.empty();
  open_calls_.clear();
  if (was_whole && !steered_.empty()) next_step();
  steered_.clear();
  if (fault_ || (!ran && !stop.stop_requested())) co_await close_product();
  if (fault_) co_await Failed(*fault_);
  if (stop.stop_requested()) co_await aborted();
  co_await ran;
}

Task<> OutsideLoop::converse(std::string prompt, Stop stop) {
  co_await session().flush(Durability::synced);
  if (product_ && policy() != opened_under_) co_await close_product();
  if (!product_) {
    opened_under_ = policy();
    product_ = co_await provider_.open(*this, stop);
  }
  Canceller ended(stop);
  TaskScope steering;
  steering.spawn(pass_on_steering(ended.token()));
  const Result<> ran = co_await attempt(product_->run_turn(std::move(prompt), stop));
  ended.cancel();
  co_await steering.join();
  co_await ran;
}

Task<> OutsideLoop::pass_on_steering(Stop stop) {
  co_await sleep_for(Millis(0), stop);  // Until the product's turn has begun.
  while (true) {
    co_await inbox_changed_.until([this] { return !session().inbox().next_step.empty(); }, stop);
    if (stop.stop_requested()) co_return;
    std::vector<Message> messages = agent_->claim_step_messages();
    if (co_await attempt(product_->steer(prompt_of(messages), stop)) != true) {
      for (Message& message : messages) agent_->inject(std::move(message));
      co_return;
    }
    std::ranges::move(messages, std::back_inserter(steered_));
  }
}

Task<> OutsideLoop::close_product() {
  if (!product_) co_return;
  if (const Result<> closed = co_await attempt(product_->close()); !closed)
    agent_->context().notice(fmt::format("{} did not close cleanly: {}", provider_.product, closed.error().message));
  product_.reset();
}

Task<> OutsideLoop::close() {
  if (run_) co_return;
  const Turnstile::Pass pass = co_await using_product_->enter();
  co_await close_product();
}

Task<> OutsideLoop::follow_policy() {
  if (policy() == opened_under_) co_return;
  stop_with({"SUBAGENT_NARROWED", fmt::format("the sandbox mode became {}", name_of(policy().mode))});
  const Turnstile::Pass pass = co_await using_product_->enter();
  if (policy() != opened_under_) co_await close_product();
}

void OutsideLoop::stop_with(Error fault) {
  if (!run_) return;
  if (!fault_) fault_ = std::move(fault);
  run_->cancel();
}

void OutsideLoop::keep_alive() {
  if (!run_ || run_->token().stop_requested()) return;
  patience_ = Millis(limits_.silence_ms) * (open_calls_.empty() ? 1 : silences_per_call);
  open_requests_ == 0 ? run_->cancel_after(patience_) : run_->clear_limit();
}

bool OutsideLoop::records(size_t bytes) {
  if (!run_) return false;
  keep_alive();
  recorded_bytes_ += static_cast<int64_t>(bytes + bytes_per_event);
  if (recorded_bytes_ <= limits_.max_turn_bytes) return true;
  // Stopping calls back into the provider, which is in the middle of a report.
  if (!fault_) {
    fault_ = {"SUBAGENT_FLOODED", fmt::format("it wrote more than {} bytes in one turn", limits_.max_turn_bytes)};
    agent_->context().spawn([this] -> Task<> {
      co_await sleep_for(Millis(0));
      if (fault_) stop_with(*fault_);
    });
  }
  return false;
}

void OutsideLoop::next_step() {
  const StepId at = session().progress().at;
  if (session().progress().in_step) session().append(logged::StepEnd{at});
  session().append(logged::StepStart{{at.turn, at.step + 1}});
  for (Message& message : std::exchange(steered_, {})) session().append(logged::UserMessage{std::move(message)});
  step_has_results_ = false;
}

void OutsideLoop::step_if_due() {
  if (open_calls_.empty() && streamed_.empty() && (step_has_results_ || !steered_.empty())) next_step();
}

void OutsideLoop::log_reply(std::vector<Block> content, bool interrupted) {
  step_if_due();
  streamed_.clear();
  content.insert(content.begin(), thoughts_.begin(), thoughts_.end());
  thoughts_.clear();
  Source source{.kind = "model", .provider = setup_.model.provider, .model = used_model_};
  source.details["product"] = provider_.product;
  Message message{os::random_uuid(), Role::assistant, std::move(content), std::move(source)};
  session().append(logged::AssistantMessage{session().progress().at, std::move(message), {}, interrupted});
}

Task<> OutsideLoop::save_state(Json state) {
  session().append(logged::ProviderState{std::move(state)});
  return session().flush(Durability::synced);
}

void OutsideLoop::set_model(std::string model) {
  keep_alive();
  if (!model.empty()) used_model_ = text::one_line(model, 200);
}

void OutsideLoop::stream_text(std::string_view delta) {
  if (!records(delta.size()) || delta.empty()) return;
  step_if_due();
  streamed_ += delta;
  session().append(logged::AssistantChunk{session().progress().at, TextDelta{{0, std::string(delta)}}});
}

void OutsideLoop::say(std::string text) {
  if (records(text.size()) && !text::trim(text).empty()) log_reply({TextBlock{std::move(text)}});
}

void OutsideLoop::think(std::string text) {
  if (records(text.size()) && !text.empty()) thoughts_.emplace_back(ReasoningBlock{std::move(text)});
}

void OutsideLoop::begin_call(ToolCallBlock call) {
  if (!records(call.arguments.size()) || open_calls_.contains(call.id)) return;
  std::vector<Block> content{call};
  if (!streamed_.empty()) content.insert(content.begin(), TextBlock{streamed_});
  log_reply(std::move(content));
  const std::string id = call.id;
  open_calls_[id] = session().append(logged::ToolCall{session().progress().at, std::move(call)});
  keep_alive();
}

void OutsideLoop::end_call(const std::string& call_id, std::string output, bool failed) {
  if (output.size() > max_result_bytes) output = std::string(text::head(output, max_result_bytes)) + "\n[Cut short.]";
  if (!open_calls_.contains(call_id) || !records(output.size())) return;
  const Seq call = open_calls_.extract(call_id).mapped();
  Message message = Message::from_tool({call_id, {TextBlock{std::move(output)}}, failed});
  const auto error = failed ? std::optional(ToolError{.code = "TOOL_FAILED"}) : std::nullopt;
  session().append(logged::ToolResult{session().progress().at, std::move(message), error}, {std::vector{call}});
  step_has_results_ = true;
  keep_alive();
}

void OutsideLoop::add_usage(const Usage& usage, std::optional<double> cost_usd) {
  if (!records(0)) return;
  const logged::OutsideUsage spent{setup_.model.provider, used_model_, usage, cost_usd};
  session().append(spent);
  on_usage_(spent);
}

template <class Reply>
Task<Reply> OutsideLoop::while_person_thinks(Task<Reply> waiting) {
  ++open_requests_;
  keep_alive();
  const Finally answered([this] {
    --open_requests_;
    keep_alive();
  });
  co_return co_await std::move(waiting);
}

Task<ApprovalOutcome> OutsideLoop::approve(Permission permission, Stop stop) {
  const Context& ctx = agent_->context();
  const auto is_banned = [&] { return any_in_lineage(ctx, session(), is_planning); };
  auto* approval = ctx.find<Approval>();
  if (!approval) co_return ApprovalOutcome::unavailable;
  if (is_banned()) co_return ApprovalOutcome::rejected;
  ApprovalRequest request{*agent_,
                          std::move(permission.tool_name),
                          std::move(permission.call_id),
                          std::move(permission.arguments),
                          std::move(permission.reason),
                          std::move(stop)};
  // What the product may do after a yes is unknown, so a rule for calls inside the sandbox must not give one.
  request.wider_mode = name_of(SandboxMode::danger_full_access);
  const ApprovalOutcome outcome = co_await while_person_thinks(approval->request(std::move(request)));
  co_return is_banned() ? ApprovalOutcome::rejected : outcome;
}

Task<Answers> OutsideLoop::ask(std::string call_id, std::vector<Question> questions, Stop stop) {
  auto* person = agent_->context().find<UserQuestions>();
  if (!person) co_return fail("NO_PROVIDER", "nobody is there to answer");
  co_return co_await while_person_thinks(
      person->ask({*agent_, std::move(call_id), std::move(questions), "", std::move(stop)}));
}

}  // namespace dsh::subagents
