// The `perplexity` search provider, on the Search API: Perplexity has retired Sonar's chat completions.
#include "kernel/plugin.h"
#include "plugins/web/search_api.h"

namespace dsh {
namespace {

constexpr int tokens_per_page = 256;

struct Config {
  SearchAccount account{.key_name = "PERPLEXITY_API_KEY", .base_url = "https://api.perplexity.ai"};
  std::string recency;

  void describe(Fields& fields) {
    account.describe(fields);
    fields.sparse("searchRecency", recency, "Only pages from the last hour, day, week, month or year.");
  }
};

Result<> apply(Context& ctx, const Config& config, Web& web, Credentials& credentials) {
  auto& api = ctx.own<SearchApi>(credentials);
  const auto check = [&] -> Task<> { co_await api.key_of(config.account); };
  const auto search = [&](std::string query, int max_results, Stop stop) -> Task<std::vector<WebSource>> {
    JsonObject body{{"query", query}, {"max_results", max_results}, {"max_tokens_per_page", tokens_per_page}};
    if (!config.recency.empty()) body["search_recency_filter"] = config.recency;
    const Json answer = co_await api.post(config.account, "/search", "Authorization: Bearer ", std::move(body), stop);
    std::vector<WebSource> sources;
    for (const Json& entry : *co_await list_in(answer, "results"))
      sources.push_back(source_of(entry, member(entry, "snippet"), member(entry, "date")));
    co_return sources;
  };
  DSH_TRY(web.add_search(ctx, "perplexity", {check, search}));
  return {};
}

}  // namespace

Plugin web_search_perplexity_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
