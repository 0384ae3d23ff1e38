// How statistics are added up, stored and shown.
#include <algorithm>

#include "base/text.h"
#include "plugins/stats/stats.h"

namespace dsh {
namespace {

std::string figure(std::optional<double> value, int decimals, std::string_view unit = "", double scale = 1) {
  return value ? fmt::format("{:.{}f}{}", *value * scale, decimals, unit) : "-";
}

}  // namespace

void Tally::add(const Tally& more) {
  requests += more.requests;
  usage += more.usage;
  timed_replies += more.timed_replies;
  first_token_ms += more.first_token_ms;
  streamed_tokens += more.streamed_tokens;
  streaming_ms += more.streaming_ms;
  if (more.reported_cost) reported_cost = reported_cost.value_or(0) + *more.reported_cost;
}

void Tally::describe(Fields& fields) {
  fields.required("requests", requests);
  fields.required("usage", usage);
  fields.required("timedReplies", timed_replies);
  fields.required("firstTokenMs", first_token_ms);
  fields.required("streamedTokens", streamed_tokens);
  fields.required("streamingMs", streaming_ms);
  fields.optional("reportedCost", reported_cost);
}

void Totals::add(const Totals& more) {
  turns += more.turns;
  steps += more.steps;
  tool_calls += more.tool_calls;
  for (const auto& [provider, tallies] : more.models) {
    for (const auto& [model, tally] : tallies) models[provider][model].add(tally);
  }
}

void Totals::describe(Fields& fields) {
  fields.required("turns", turns);
  fields.required("steps", steps);
  fields.required("toolCalls", tool_calls);
  fields.required("models", models);
}

void ModelReport::describe(Fields& fields) {
  fields.sparse("provider", provider);
  fields.sparse("model", model);
  fields.required("requests", requests);
  usage.describe(fields);
  fields.optional("cacheHitRate", cache_hit_rate);
  fields.optional("firstTokenMs", first_token_ms);
  fields.optional("tokensPerSecond", tokens_per_second);
  fields.optional("cost", cost);
}

void StatsReport::describe(Fields& fields) {
  fields.required("sessions", sessions);
  fields.required("turns", turns);
  fields.required("steps", steps);
  fields.required("toolCalls", tool_calls);
  fields.required("models", models);
  fields.required("total", total);
  fields.required("unpriced", unpriced);
}

std::string StatsReport::table() const {
  const auto name_of = [](const ModelReport& line) { return text::one_line(line.provider + '/' + line.model, 200); };
  size_t width = 5;
  for (const ModelReport& line : models) width = std::max(width, name_of(line).size());
  const auto row = [&](std::string_view name, const auto&... cells) {
    return fmt::format("\n{:<{}} {:>9} {:>12} {:>7} {:>10} {:>12} {:>9} {:>9}", name, width, cells...);
  };
  const auto row_of = [&](std::string_view name, const ModelReport& line) {
    return row(name, line.requests, line.usage.prompt_tokens(), figure(line.cache_hit_rate, 0, "%", 100),
               line.usage.output_tokens, figure(line.first_token_ms, 0, " ms"), figure(line.tokens_per_second, 1),
               figure(line.cost, 4));
  };
  std::string shown =
      fmt::format("Sessions: {}. Turns: {}. Steps: {}. Tool calls: {}.\n", sessions, turns, steps, tool_calls);
  shown += row("Model", "Requests", "Input", "Cached", "Output", "First token", "Tokens/s", "Cost");
  for (const ModelReport& line : models) shown += row_of(name_of(line), line);
  shown += row_of("Total", total);
  if (total.cost && !unpriced.empty()) shown += "\n\nThe total cost leaves out the models that have no price.";
  return shown;
}

}  // namespace dsh
