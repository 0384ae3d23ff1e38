#include "plugins/subagents/child.h"

#include <set>

#include "base/os/system.h"
#include "base/text.h"
#include "plugins/agent/lineage.h"
#include "plugins/context/logged_context.h"
#include "plugins/llm/llm.h"
#include "plugins/schema/structured_answer.h"
#include "plugins/stats/prices.h"
#include "plugins/subagents/worktree.h"

namespace dsh::subagents {
namespace {

constexpr int max_corrections = 3;
constexpr size_t max_partial_bytes = 8000;

// A tool that only the parent has, such as a client's, knows only the parent's session.
AnyTool on_behalf_of(Agent& parent, const Tools& tools, AnyTool tool) {
  tool.run = [&parent, &tools](ToolCall& call) -> Task<ToolResult> {
    const auto found = tools.visible(parent.scope())[call.name];
    if (!found) co_return fail("UNKNOWN_TOOL", "the tool {} has gone", call.name);
    ToolCall forwarded{parent, call.id, call.name, call.arguments, call.stop};
    co_return co_await found->value.run(forwarded);
  };
  return tool;
}

Failure failure_of(const TurnOutcome& outcome) {
  if (outcome.kind == TurnEnding::max_tokens) return {{"MAX_TOKENS", "its reply was cut off at the output limit"}};
  return outcome.error.value_or(Failure{{"BLOCKED", "a plugin stopped its turn"}});
}

}  // namespace

Subagents::Pin Child::open(std::unique_ptr<Session> session, const SubagentProvider& provider, Callback on_gone) {
  if (provider.open) {
    outside_ = std::make_unique<OutsideLoop>(provider, setup_, services_.config.outside, services_.policies,
                                             std::bind_front(&Child::count, this));
  }
  auto gone = [self = shared_from_this(), on_gone = std::move(on_gone)] mutable {
    self->agent_ = nullptr;
    self->storing_.reset();
    on_gone();
  };
  agent_ = &services_.agents.create(std::move(session), setup_.model, {&parent_, outside_.get(), std::move(gone)});
  outside_ ? outside_->attach(*agent_) : inherit_tools();
  listen();
  Subagents::Pin first = pin();
  agent_->context().defer_async([this] { return close(); });
  agent_->context().spawn([this] { return watch(); });
  return first;
}

Subagents::Pin Child::pin() {
  ++pins_;
  return {this, [self = shared_from_this()](void* /*child*/) {
            --self->pins_;
            self->changed_.notify();
          }};
}

void Child::inherit_tools() {
  Tools& tools = services_.tools;
  Context& own = agent_->context();
  const auto offered = tools.visible(own.scope());
  std::set<std::string, std::less<>> allowed;
  for (const auto& [name, tool] : tools.visible(parent_.scope())) {
    if (!std::ranges::all_of(setup_.filters, [&](const ToolFilter& filter) { return filter.admits(name); })) continue;
    allowed.insert(name);
    if (&tool->owner->scope() == &parent_.scope())
      std::ignore = tools.add(own, on_behalf_of(parent_, tools, tool->value));
  }
  const auto is_withheld = [&](const auto& tool) {
    return tool.second->owner != &own && !allowed.contains(tool.first);
  };
  if (!setup_.filters.empty() || std::ranges::any_of(offered, is_withheld))
    tools.restrict(own, [allowed = std::move(allowed)](std::string_view name) { return allowed.contains(name); });
}

void Child::listen() {
  Context& own = agent_->context();
  own.on<AgentStatusChanged>([this](const AgentStatusChanged& changed) {
    if (changed.status == AgentStatus::running) begin();
    changed_.notify();
  });
  own.on<AgentInterrupted>([this](const AgentInterrupted& /*event*/) {
    cancelled_ = true;
    changed_.notify();
  });
  own.on<PreStep>(
      [this](PreStep& step, Next<StepDecision> next) -> Task<StepDecision> {
        if (const int most = services_.config.max_steps; steps_++ >= most)
          co_return fail("SUBAGENT_LIMIT", "it took {} steps without finishing", most);
        if (step.at.step == 1) cancelled_ = step.stop.stop_requested();
        if (step.at.step == 1 && setup_.worktree) {
          const Turnstile::Pass pass = co_await tending_worktree_->enter(step.stop);
          co_await restore_worktree(parent_, *setup_.worktree, step.stop);
        }
        co_return co_await next();
      },
      {.prepend = true});
  if (outside_) return;

  own.on<LlmRequest>([this](LlmRequest& request, Next<Reply> next) -> Task<Reply> {
    const CallConfig model = request.header->config;
    Reply reply = co_await next();
    if (request.session) lost_words_ = reply.reason.kind == FinishKind::error ? text_of(reply.content) : "";
    if (reply.usage) count({model.provider, model.model, *reply.usage});
    co_return reply;
  });
  if (agent_->session().header().seed_length) {
    // Word for word the parent's, or the provider's cache would miss from the first byte.
    using Sections = std::vector<AssemblePrompt::Section>;
    own.on<AssemblePrompt>(
        [](AssemblePrompt& event, const Next<Sections>& /*next*/) {
          return ready(Sections{{"inherited", event.agent.session().surface().header->system}});
        },
        {.prepend = true});
  } else if (!setup_.persona.empty()) {
    std::ignore = services_.prompt.add_section(own, "preset-persona",
                                               PromptSection::of_template(prompt_order::persona + 1, setup_.persona));
  }
}

void Child::count(logged::OutsideUsage spent) {
  if (const auto* prices = services_.ctx.find<Prices>(); prices && !spent.cost)
    spent.cost = prices->cost(spent.provider, spent.model, spent.usage);
  record_.usage += spent.usage;
  if (spent.cost) record_.cost = record_.cost.value_or(0) + *spent.cost;
  if (outside_) record_.model = spent.model;
  emit(root_of(parent_).scope(), SubagentSpent{*agent_, std::move(spent), outside_ != nullptr});
}

void Child::assign(Message message, Audience audience, std::optional<JsonSchema> schema) {
  if (!busy_ || audience_ != Audience::caller) audience_ = audience;
  if (schema) message.content.emplace_back(TextBlock{text_of(ask_for_structure(*schema).content)});
  if (!busy_) schema_ = std::move(schema);
  begin();
  agent_->status() == AgentStatus::idle ? agent_->queue(std::move(message)) : agent_->steer(std::move(message));
}

void Child::begin() {
  if (std::exchange(busy_, true)) return;
  cancelled_ = false;
  steps_ = corrections_ = 0;
  first_seq_ = agent_->session().progress().next_seq;
  record_.status = ChildStatus::running;
  record_.error.reset();
  parent_.session().append(logged::ChildState{record_});
  emit(parent_.scope(), SubagentStarted{{parent_, record_}});
}

void Child::cancel() {
  if (audience_ == Audience::parent) audience_ = Audience::quiet;
  if (busy_ && !is_closing()) agent_->cancel({"parent"});
}

Task<ChildResult> Child::result() {
  co_await changed_.until([this] { return awaited_.has_value(); });
  co_return *std::exchange(awaited_, std::nullopt);
}

// A child that has answered while its own children work has not finished: their results wake it.
bool Child::rests() const {
  if (agent_->status() != AgentStatus::idle) return false;
  return agent_->last_outcome().kind != TurnEnding::completed || services_.subagents.expected_by(*agent_) == 0;
}

bool Child::may_close() const { return pins_ == 0 && !(outside_ && outside_->is_open()); }

Task<> Child::watch() {
  const Stop stop = agent_->context().stop();
  while (true) {
    std::ignore = co_await attempt(changed_.until([this] { return busy_ ? rests() : may_close(); }, stop));
    if (stop.stop_requested() || !busy_) break;
    co_await conclude();
  }
  // Also when the parent is closing, since that waits for a turn that may be waiting for this child.
  services_.ctx.spawn(std::bind_front(&Agents::dispose, &services_.agents, record_.id));
}

ChildResult Child::result_so_far() const {
  ChildResult result{record_};
  const TurnOutcome& outcome = agent_->last_outcome();
  if (cancelled_ || outcome.kind == TurnEnding::aborted) {
    result.record.status = ChildStatus::interrupted;
  } else if (outcome.kind == TurnEnding::completed) {
    result.record.status = ChildStatus::completed;
  } else {
    result.record.status = ChildStatus::failed;
    result.record.error = failure_of(outcome);
  }
  std::vector<std::string> said;
  const Surface& surface = agent_->session().surface();
  for (size_t index = 0; index < surface.seqs.size(); ++index) {
    const Message& message = *surface.transcript->messages[index];
    if (surface.seqs[index] < first_seq_ || message.role != Role::assistant) continue;
    if (std::string words = text_of(message.content); !text::trim(words).empty()) said.push_back(std::move(words));
  }
  if (result.record.status == ChildStatus::completed) {
    if (!said.empty()) result.text = std::move(said.back());
    return result;
  }
  if (!lost_words_.empty()) said.push_back(lost_words_);
  const std::string all = text::join(said, "\n\n");
  result.text = text::tail(all, max_partial_bytes);
  return result;
}

// False if the child has been asked again.
Task<bool> Child::check_output(ChildResult& result) {
  if (!schema_ || result.record.status != ChildStatus::completed) co_return true;
  Result<Json> output = co_await attempt(read_structured(*schema_, result.text, agent_->context().stop()));
  if (output) {
    result.output = std::move(*output);
  } else if (output.error().code == "INVALID_OUTPUT" && !cancelled_ && corrections_++ < max_corrections) {
    agent_->queue(ask_for_structure(*schema_, output.error().message));
    co_return false;
  } else {
    result.record.status = ChildStatus::failed;
    result.record.error = Failure{output.error()};
  }
  co_return true;
}

Task<> Child::conclude() {
  const int turn = agent_->session().progress().at.turn;
  const auto has_more_work = [&] { return agent_->session().progress().at.turn != turn; };
  ChildResult result = result_so_far();
  if (result.record.status == ChildStatus::failed) agent_->interrupt({"parent"});  // For its own children.
  if (!co_await check_output(result) || has_more_work()) co_return;
  const bool continuable = record_.mode == ChildMode::continuable;
  if (outside_ && (!continuable || outside_->can_reopen())) co_await outside_->close();
  if (setup_.worktree) {
    const Turnstile::Pass pass = co_await tending_worktree_->enter();
    result.changes = co_await collect_changes(parent_, *setup_.worktree, agent_->context().stop());
    if (!has_more_work() && result.changes.empty())
      co_await remove_worktree(parent_, *setup_.worktree, agent_->context().stop());
    if (result.changes.empty()) result.changes = "It changed no file.";
  }
  if (!has_more_work()) settle(std::move(result));
}

Message Child::letter(std::string_view kind, std::string_view text) const {
  const std::string_view kept = text::head(text, static_cast<size_t>(services_.config.max_message_bytes));
  const std::string cut =
      kept.size() == text.size() ? "" : fmt::format("\n[{} more bytes are left out.]", text.size() - kept.size());
  return {os::random_uuid(),
          Role::user,
          {TextBlock{tagged("subagent", record_.id, std::string(kept) + cut)}},
          {.kind = std::string(kind), .details = {{"subagentId", record_.id}}}};
}

void Child::settle(ChildResult result) {
  if (const auto* roster = agent_->session().find_view<Roster>()) record_.children = std::ssize(roster->records);
  record_.status = result.record.status;
  record_.error = result.record.error;
  result.record = record_;
  busy_ = false;
  schema_.reset();
  lost_words_.clear();
  const Audience audience = std::exchange(audience_, Audience::quiet);
  parent_.session().append(logged::ChildState{record_});
  if (audience == Audience::caller) {
    awaited_ = std::move(result);
  } else {
    const bool completed = record_.status == ChildStatus::completed;
    Message notice =
        letter("subagent-settled",
               (completed ? fmt::format("\"{}\" has finished.\n\n", record_.label) : "") + result.render());
    audience == Audience::parent ? parent_.steer(std::move(notice)) : parent_.inject(std::move(notice));
  }
  changed_.notify();
  emit(parent_.scope(), SubagentEnded{{parent_, record_}});
}

// Its last turn has ended, and its session is still open.
Task<> Child::close() {
  if (outside_) co_await outside_->close();
  if (busy_) {
    cancelled_ = true;
    ChildResult result = result_so_far();
    if (setup_.worktree) result.changes = "Its changes are in the worktree " + setup_.worktree->root;
    settle(std::move(result));
  }
  if (agent_->session().header().seed_length) storing_ = co_await services_.storing_history->enter();
}

}  // namespace dsh::subagents
