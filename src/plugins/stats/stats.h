// The `sessionStats` service: what sessions have used, read from their logs.
#pragma once

#include "kernel/context.h"
#include "plugins/session/sessions.h"

namespace dsh {

// Sums, so that they can be added across models and sessions.
struct Tally {
  int64_t requests = 0;
  Usage usage;
  int64_t timed_replies = 0;
  int64_t first_token_ms = 0;  // Over the timed replies.
  int64_t streamed_tokens = 0;
  int64_t streaming_ms = 0;             // From first token to last, over the replies that gave `streamed_tokens`.
  std::optional<double> reported_cost;  // By another product, which knows its own prices.

  void add(const Tally& more);
  void describe(Fields& fields);
};

struct Totals {
  int64_t turns = 0;
  int64_t steps = 0;
  int64_t tool_calls = 0;
  StringMap<StringMap<Tally>> models;  // By provider, then by model.

  void add(const Totals& more);
  void describe(Fields& fields);
};

struct ModelReport {
  std::string provider;  // Both are empty in the total.
  std::string model;
  int64_t requests = 0;
  Usage usage;
  std::optional<double> cache_hit_rate;
  std::optional<double> first_token_ms;
  std::optional<double> tokens_per_second;
  std::optional<double> cost;

  void describe(Fields& fields);
};

struct StatsReport {
  int64_t sessions = 0;
  int64_t turns = 0;
  int64_t steps = 0;
  int64_t tool_calls = 0;
  std::vector<ModelReport> models;
  ModelReport total;
  std::vector<std::string> unpriced;  // The models that the total's cost leaves out.

  std::string table() const;
  void describe(Fields& fields);
};

class SessionStats {
 public:
  static constexpr std::string_view key = "sessionStats";

  SessionStats(Context& ctx, Sessions& sessions) : ctx_(ctx), sessions_(sessions) {}

  // A fork counts only what it has added to its parent's events.
  Task<Totals> totals_of(SessionLog& log) const;
  // With its subagents, at any depth. Adds the number of sessions to `count`.
  Task<Totals> totals_of_tree(std::string id, int64_t& count) const;
  StatsReport report(const Totals& totals, int64_t sessions) const;

 private:
  Context& ctx_;
  Sessions& sessions_;
};

}  // namespace dsh
