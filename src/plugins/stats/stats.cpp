#include "plugins/stats/stats.h"

#include "kernel/plugin.h"
#include "plugins/commands/commands.h"
#include "plugins/session/records.h"
#include "plugins/stats/prices.h"
#include "plugins/subagents/roster.h"

namespace dsh {
namespace {

struct Counter {
  static constexpr std::string_view key = "stats/1";
  static constexpr bool sees_chunks = true;

  Totals totals;
  std::string provider;
  std::string model;
  // The attempt under way.
  int64_t sent_at = 0;
  std::optional<int64_t> first_token_at;
  std::optional<Usage> unclaimed;  // An attempt that leaves no message is paid for all the same.

  void apply(const SessionEvent& event) {
    if (const auto* data = event.as<logged::AssistantChunk>()) {
      hear(data->chunk, event.time);
    } else if (const auto* reply = event.as<logged::AssistantMessage>(); reply && !event.replaces) {
      count_reply(*reply, event.time);
    } else if (const auto* header = event.as<logged::Header>()) {
      provider = header->header->config.provider;
      model = header->header->config.model;
      sent_at = event.time;
    } else if (event.as<logged::StepEnd>()) {
      end_attempt();
    } else if (event.type == "llm/retry") {
      sent_at = event.time + integer_of(member(data_as_json(event), "delayMs"));
    } else if (const auto* spent = event.as<logged::OutsideUsage>()) {
      // A cost can come by itself, after the requests that it is for.
      totals.models[spent->provider][spent->model].add(
          {.requests = spent->usage.total_tokens() > 0 ? 1 : 0, .usage = spent->usage, .reported_cost = spent->cost});
    } else if (event.type == "compaction/summary" || event.type == "session/title") {
      count_aside(data_as_json(event));
    } else if (event.on_surface || event.as<logged::StepStart>() || event.as<logged::RequestContext>()) {
      sent_at = std::max(sent_at, event.time);
    }
    totals.turns += event.type == logged::TurnStart::type ? 1 : 0;
    totals.steps += event.type == logged::StepStart::type ? 1 : 0;
    totals.tool_calls += event.type == logged::ToolCall::type ? 1 : 0;
  }

  void hear(const Chunk& chunk, int64_t time) {
    if (const auto* used = std::get_if<UsageChunk>(&chunk)) {
      unclaimed = used->usage;
    } else if (const auto* finish = std::get_if<FinishChunk>(&chunk)) {
      if (finish->reason.kind != FinishKind::error) return;
      end_attempt();
      sent_at = time;
    } else if (!first_token_at) {
      first_token_at = time;
    }
  }

  void count_reply(const logged::AssistantMessage& reply, int64_t time) {
    if (reply.message.source.details.contains("product")) return;  // Its usage is logged apart.
    Tally tally{.requests = 1, .usage = reply.usage.value_or(unclaimed.value_or(Usage()))};
    if (first_token_at) {
      tally.timed_replies = 1;
      tally.first_token_ms = std::max<int64_t>(*first_token_at - sent_at, 0);
    }
    if (first_token_at && time > *first_token_at && tally.usage.output_tokens > 0) {
      tally.streamed_tokens = tally.usage.output_tokens;
      tally.streaming_ms = time - *first_token_at;
    }
    totals.models[reply.message.source.provider][reply.message.source.model].add(tally);
    unclaimed.reset();
    first_token_at.reset();
  }

  void end_attempt() {
    if (unclaimed) totals.models[provider][model].add({.requests = 1, .usage = *unclaimed});
    unclaimed.reset();
    first_token_at.reset();
  }

  void count_aside(const Json& data) {
    const Result<Usage> usage = from_json<Usage>(member(data, "usage"));
    if (!usage) return;
    const Json& route = member(data, "source").is_object() ? member(member(data, "source"), "model") : data;
    totals.models[std::string(string_of(member(route, "provider")))][std::string(string_of(member(route, "model")))]
        .add({.requests = 1, .usage = *usage});
  }

  void describe(Fields& fields) {
    totals.describe(fields);
    fields.required("provider", provider);
    fields.required("model", model);
    fields.required("sentAt", sent_at);
    fields.optional("firstTokenAt", first_token_at);
    fields.optional("unclaimed", unclaimed);
  }
};

std::optional<double> ratio(int64_t part, int64_t whole) {
  return whole > 0 ? std::optional(static_cast<double>(part) / static_cast<double>(whole)) : std::nullopt;
}

ModelReport summarise(const Tally& tally) {
  return {.requests = tally.requests,
          .usage = tally.usage,
          .cache_hit_rate = ratio(tally.usage.cache_read_tokens, tally.usage.prompt_tokens()),
          .first_token_ms = ratio(tally.first_token_ms, tally.timed_replies),
          .tokens_per_second = ratio(tally.streamed_tokens * 1000, tally.streaming_ms)};
}

Result<> apply(Context& ctx, Sessions& sessions, Commands& commands) {
  const auto& stats = ctx.provide<SessionStats>(ctx, sessions);
  sessions.project<Counter>(ctx);
  const auto run = [&](CommandCall& call) -> Task<std::string> {
    co_await call.agent.session().flush(Durability::written);
    int64_t count = 0;
    const Totals totals = co_await stats.totals_of_tree(call.agent.id(), count);
    co_return stats.report(totals, count).table();
  };
  DSH_TRY(commands.add(ctx, "stats", {"Show this session's tokens, speed and cost.", "", run}));
  return {};
}

}  // namespace

Task<Totals> SessionStats::totals_of(SessionLog& log) const {
  const Seq inherited = log.header().seed_length.value_or(0);
  if (inherited == 0) co_return (co_await sessions_.inspect<Counter>(log)).totals;
  Counter counter;
  co_await replay_log(log, {}, [&](const SessionEvent& event) {
    counter.apply(event);
    if (event.seq == inherited - 1) counter = {.provider = counter.provider, .model = counter.model};
  });
  co_return counter.totals;
}

Task<Totals> SessionStats::totals_of_tree(std::string id, int64_t& count) const {
  const auto log = co_await sessions_.open(id, Access::read);
  Totals totals = co_await totals_of(*log);
  ++count;
  for (const ChildRecord& child : (co_await sessions_.inspect<Roster>(*log)).children_of(id)) {
    const Result<Totals> more = co_await attempt(totals_of_tree(child.id, count));
    more ? totals.add(*more) : ctx_.notice("not counted: " + more.error().message);
  }
  co_return totals;
}

StatsReport SessionStats::report(const Totals& totals, int64_t sessions) const {
  StatsReport report{sessions, totals.turns, totals.steps, totals.tool_calls};
  const auto* prices = ctx_.find<Prices>();
  Tally all;
  std::optional<double> cost;
  for (const auto& [provider, models] : totals.models) {
    for (const auto& [model, tally] : models) {
      ModelReport& line = report.models.emplace_back(summarise(tally));
      line.provider = provider;
      line.model = model;
      line.cost = tally.reported_cost;
      if (prices && !line.cost) line.cost = prices->cost(provider, model, tally.usage);
      if (line.cost) cost = cost.value_or(0) + *line.cost;
      if (!line.cost) report.unpriced.push_back(fmt::format("{}/{}", provider, model));
      all.add(tally);
    }
  }
  report.total = summarise(all);
  report.total.cost = cost;
  return report;
}

Plugin session_stats_plugin() { return define_plugin<apply>({.optional = true, .finds = {Prices::key}}); }

}  // namespace dsh
