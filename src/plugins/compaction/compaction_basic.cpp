// Keeps a session inside its window: prunes long results, and if that is not enough, summarises the older steps.
#include <set>

#include "base/os/system.h"
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/agent/per_agent.h"
#include "plugins/compaction/compaction.h"
#include "plugins/compaction/config.h"
#include "plugins/compaction/summariser.h"
#include "plugins/compaction/token_meter.h"
#include "plugins/context/logged_context.h"
#include "plugins/spill/spill_text.h"

namespace dsh::compaction {
namespace {

constexpr int64_t assumed_window = 128'000;  // For sizes, when the adapter knows none.
constexpr int64_t summaries_per_window = 8;
constexpr int64_t most_bytes_per_token = 6;
constexpr int64_t max_quoted_bytes = 32 << 10;
// Each change of the history costs the provider's cache, so one that frees little is not worth making.
constexpr double least_gain = 0.1;

int64_t part_of(int64_t tokens, double ratio) { return static_cast<int64_t>(static_cast<double>(tokens) * ratio); }

// The messages after the model's latest reply, which it has not read yet, start here.
size_t first_unread(Span history) {
  size_t index = history.size();
  while (index > 0 && history[index - 1]->role != Role::assistant) --index;
  return index;
}

// How many messages to summarise, so that about `retained` estimated tokens stay. A result stays with its call, and
// the user's latest words stay while they are unanswered.
size_t span_length(Span history, int64_t retained, bool keep_last_step) {
  const size_t unread = first_unread(history);
  size_t length = unread;
  while (length < history.size() && history[length]->source.kind == "tool") ++length;
  if (keep_last_step && length > unread && unread > 0) length = unread - 1;
  for (size_t index = length; !keep_last_step && index < history.size(); ++index) {
    if (history[index]->source.kind == "user") length = index;
  }
  int64_t tokens = 0;
  for (size_t index = history.size(); index-- > 0;) {
    tokens += estimate_tokens(*history[index]);
    if (tokens > retained) break;
    if (history[index]->source.kind != "tool") length = std::min(length, index);
  }
  return length;
}

struct SpanSize {
  int64_t tokens = 0;
  int64_t gain = 0;  // Without what will be there again afterwards.
};

// Of the first `length` messages. Only the latest version of a note comes back.
SpanSize size_of(Span history, size_t length) {
  SpanSize size;
  std::set<std::pair<std::string_view, std::string_view>> notes;
  for (size_t index = history.size(); index-- > 0;) {
    const Message& message = *history[index];
    const bool comes_back =
        is_context_note(message)
            ? notes.emplace(message.source.plugin, string_of(message.source.details.at("noteId"))).second
            : is_checkpoint(message);
    if (index >= length) continue;
    const int64_t tokens = estimate_tokens(message);
    size.tokens += tokens;
    size.gain += comes_back ? 0 : tokens;
  }
  return size;
}

class BasicCompaction : public Compaction {
 public:
  BasicCompaction(Context& ctx, const Config& config, std::vector<ModelPolicy> by_model, Llm& llm, TokenMeter& meter)
      : ctx_(ctx), config_(config), by_model_(std::move(by_model)), llm_(llm), meter_(meter), states_(ctx) {}

  Task<CompactionResult> compact(Agent& agent, std::string focus, std::string command_id, Stop stop) override {
    const Context::Hold hold(ctx_);
    const Context::Hold agent_alive(agent.context());
    const int64_t before = (co_await meter_.measure(agent)).tokens;
    const size_t messages = co_await summarise(agent,
                                               {.keep_last_step = agent.status() == AgentStatus::running,
                                                .focus = std::move(focus),
                                                .command_id = std::move(command_id)},
                                               stop);
    if (messages == 0) co_return fail("NOTHING_TO_COMPACT", "there is nothing to compact yet");
    co_return {messages, before, (co_await meter_.measure(agent)).tokens};
  }

  Task<> relieve_pressure(const PreRequest& request) {
    Agent& agent = request.agent;
    State& state = states_[agent];
    if (state.summarising) co_await summary_ended_.until([&] { return !state.summarising; }, request.stop);
    ContextUse use = co_await measure(agent);
    const Policy& policy = policy_for(agent);
    const int64_t window = use.window.value_or(0);
    const int64_t threshold = part_of(window, policy.threshold_ratio);
    if (!config_.automatic || window == 0 || use.tokens < std::max(threshold, state.quiet_below)) co_return;

    if (prune(agent, first_unread(history_of(agent)))) use = co_await measure(agent);
    if (use.tokens < threshold - part_of(window, 2 * least_gain)) co_return;
    const Result<size_t> summarised = co_await attempt(summarise(
        agent, {.retained = retained(policy, window), .least_gain = part_of(window, least_gain)}, request.stop));
    if (!summarised && request.stop.stop_requested()) co_await aborted();
    // The request may well fit, and the history is worth more than an outline of it.
    state.quiet_below = summarised ? 0 : use.tokens + part_of(window, least_gain / 2);
    if ((co_await measure(agent)).tokens >= part_of(window, 1 - least_gain)) prune(agent, history_of(agent).size());
  }

  Task<ErrorAction> recover(RequestError& error, Next<ErrorAction> next) {
    if (!config_.automatic || error.failure.error.code != "CONTEXT_WINDOW_EXCEEDED") co_return co_await next();
    Agent& agent = error.agent;
    State& state = states_[agent];
    if (std::exchange(state.overflowed_at, error.at) != error.at) state.overflows = 0;
    const Policy& policy = policy_for(agent);
    if (state.overflows++ >= policy.max_overflow_retries) co_return co_await next();

    // The real window may be smaller than the declared one. It is at most what was just refused.
    const CallConfig model = agent.session().surface().header->config;
    const int64_t refused = (co_await meter_.measure(agent)).tokens;
    const ModelInfo learned = co_await llm_.model(agent.scope(), model.provider, model.model, error.stop);
    const int64_t window = std::min(refused, learned.context_window.value_or(refused));
    const auto earlier_ceiling = std::exchange(state.ceiling, Ceiling{model.provider, model.model, window});

    const bool pruned = prune(agent, history_of(agent).size());
    Plan plan{.retained = state.overflows == 1 ? retained(policy, window) : 0,
              .keep_last_step = state.overflows == 1,
              .may_outline = true};
    size_t summarised = co_await summarise(agent, plan, error.stop);
    if (summarised == 0 && !pruned)
      summarised = co_await summarise(agent, {.keep_last_step = false, .may_outline = true}, error.stop);
    if (pruned || summarised > 0) co_return {Recovery::retry};
    state.ceiling = earlier_ceiling;  // The history was not the cause.
    co_return co_await next();
  }

 private:
  struct Ceiling {
    std::string provider;
    std::string model;
    int64_t tokens = 0;
  };

  struct State {
    bool summarising = false;
    int64_t quiet_below = 0;  // After a failed summary, so that not every step tries again.
    StepId overflowed_at;
    int overflows = 0;
    std::optional<Ceiling> ceiling;
  };

  struct Plan {
    int64_t retained = 0;
    int64_t least_gain = 1;
    bool keep_last_step = true;
    bool may_outline = false;
    std::string focus;
    std::string command_id;
  };

  static Span history_of(const Agent& agent) { return agent.session().surface().transcript->messages; }

  static int64_t retained(const Policy& policy, int64_t window) {
    return std::min(policy.retain_tokens.value_or(part_of(window, policy.retain_ratio)),
                    part_of(window, policy.threshold_ratio / 2));
  }

  const Policy& policy_for(const Agent& agent) const {
    const CallConfig& model = agent.session().surface().header->config;
    for (const ModelPolicy& policy : by_model_) {
      if (policy.for_provider == model.provider && policy.for_model == model.model) return policy;
    }
    return config_;
  }

  Task<ContextUse> measure(Agent& agent) {
    ContextUse use = co_await meter_.measure(agent);
    const CallConfig& model = agent.session().surface().header->config;
    const auto& ceiling = states_[agent].ceiling;
    if (ceiling && ceiling->provider == model.provider && ceiling->model == model.model)
      use.window = std::min(ceiling->tokens, use.window.value_or(ceiling->tokens));
    co_return use;
  }

  bool prune(Agent& agent, size_t count) const {
    auto* pruner = ctx_.find<ToolResultPruner>();
    return pruner && pruner->prune(agent.session(), count);
  }

  Task<SummaryOrder> order_for(Agent& agent, Span span, const ContextUse& use, Stop stop) const {
    const Policy& policy = policy_for(agent);
    const auto header = agent.session().surface().header;
    SummaryOrder order{.span = span,
                       .model = header->config,
                       .window = use.window.value_or(assumed_window),
                       .tokens = use.scaled(estimate_tokens(*header) + size_of(span, span.size()).tokens),
                       .retries = policy.retries};
    order.model.max_tokens = std::min(policy.max_tokens, order.window / summaries_per_window);
    if (policy.model.empty()) co_return order;
    order.model.model = policy.model;
    if (!policy.provider.empty()) order.model.provider = policy.provider;
    const ModelInfo other = co_await llm_.model(agent.scope(), order.model.provider, policy.model, std::move(stop));
    order.window = other.context_window.value_or(order.window);
    order.model.max_tokens = std::min(*order.model.max_tokens, order.window / summaries_per_window);
    co_return order;
  }

  // Returns how many messages it replaced.
  Task<size_t> summarise(Agent& agent, Plan plan, Stop stop) {
    State& state = states_[agent];
    co_await summary_ended_.until([&] { return !state.summarising; }, stop);
    state.summarising = true;
    const Finally release([&] {
      state.summarising = false;
      summary_ended_.notify();
    });
    Session& session = agent.session();
    if (!session.surface().header) co_return 0;
    const ContextUse use = co_await measure(agent);
    const Span history = history_of(agent);
    const auto length =
        static_cast<ptrdiff_t>(span_length(history, part_of(plan.retained, 1 / use.scale), plan.keep_last_step));
    const std::vector span(history.begin(), history.begin() + length);
    const SpanSize size = size_of(history, span.size());
    if (use.scaled(size.gain) < plan.least_gain) co_return 0;

    const logged::CompactionStart start{
        {os::random_uuid(), plan.command_id},
        session.progress().in_turn ? std::optional(session.progress().at.turn) : std::nullopt};
    const Seq started = session.append(start);
    Result<logged::CompactionSummary> summary = co_await attempt(write_summary(agent, span, use, plan, stop));
    if (summary) {
      // Read only now: a message may have been replaced meanwhile, though none is ever removed but here.
      const std::vector seqs(session.surface().seqs.begin(), session.surface().seqs.begin() + length);
      summary->of = start.of;
      summary->shadowed = logged::Shadowed::of(seqs, use.scaled(size.tokens));
      const auto quoted_bytes =
          static_cast<size_t>(std::min(max_quoted_bytes, use.window.value_or(assumed_window) / 4));
      Message checkpoint = make_checkpoint(span, text_of(summary->summary), quoted_bytes, start.of);
      std::vector<Seq> sources{started, session.append(*summary)};
      std::ranges::copy(seqs, std::back_inserter(sources));
      session.append(logged::UserMessage{std::move(checkpoint)},
                     {std::move(sources), Replacement{.start = seqs.front(), .end = seqs.back()}});
    }
    session.append(logged::CompactionEnd{start, summary ? "" : summary.error().message});
    co_await summary;
    co_return span.size();
  }

  Task<logged::CompactionSummary> write_summary(Agent& agent, Span span, ContextUse use, Plan plan, Stop stop) {
    co_await agent.session().flush(Durability::written);
    SummaryOrder order = co_await order_for(agent, span, use, stop);
    order.focus = plan.focus;
    const CallConfig model = order.model;
    const auto max_bytes = static_cast<size_t>(*model.max_tokens * most_bytes_per_token);
    Summariser summariser(llm_, agent, std::move(order), stop);
    const Result<std::string> notes = co_await attempt(summariser.write());
    if (notes) {
      co_return {.summary = {TextBlock{std::string(text::head(*notes, max_bytes))}},
                 .provider = model.provider,
                 .model = model.model,
                 .usage = summariser.usage()};
    }
    if (!plan.may_outline || stop.stop_requested() || notes.error().code == "BUDGET_EXCEEDED") co_await notes;
    ctx_.notice(fmt::format("no summary could be made ({}), so an outline takes its place", notes.error().message));
    std::string brief = outline(span, max_bytes / 2);
    if (const Result<std::string> path = spill_text(ctx_, agent.id(), "history", as_plain_text(span)))
      brief += "The removed part is in " + *path;
    co_return {.summary = {TextBlock{std::move(brief)}}, .usage = summariser.usage()};
  }

  Context& ctx_;
  const Config& config_;
  std::vector<ModelPolicy> by_model_;
  Llm& llm_;
  TokenMeter& meter_;
  PerAgent<State> states_;
  Condition summary_ended_;
};

// What a model's entry leaves out comes from the row's own keys.
Result<std::vector<ModelPolicy>> model_policies(const Json& raw_config) {
  std::vector<ModelPolicy> policies;
  for (const Json& entry : array_of(member(raw_config, "modelPolicies"))) {
    Json merged = raw_config;
    merge_json(merged, entry);
    policies.push_back(DSH_TRY(from_json<ModelPolicy>(merged)));
  }
  return policies;
}

Result<> apply(Context& ctx, const Config& config, Llm& llm, TokenMeter& meter) {
  auto& compaction = ctx.provide<Compaction, BasicCompaction>(
      ctx, config, DSH_TRY(model_policies(ctx.raw_config().value)), llm, meter);
  ctx.on<PreRequest>(std::bind_front(&BasicCompaction::relieve_pressure, &compaction), {.prepend = true});
  ctx.on<RequestError>(std::bind_front(&BasicCompaction::recover, &compaction), {.prepend = true});
  return {};
}

}  // namespace
}  // namespace dsh::compaction

namespace dsh {
Plugin compaction_basic_plugin() {
  return define_plugin<compaction::apply>({.finds = {ToolResultPruner::key, SpillStore::key}});
}
}  // namespace dsh
