// The `exa` search provider.
#include "kernel/plugin.h"
#include "plugins/web/search_api.h"

namespace dsh {
namespace {

struct Config {
  SearchAccount account{.key_name = "EXA_API_KEY", .base_url = "https://api.exa.ai"};
  std::string type = "auto";

  void describe(Fields& fields) {
    account.describe(fields);
    fields.optional("searchType", type, "Sent as Exa's `type`.");
  }
};

Result<> apply(Context& ctx, const Config& config, Web& web, Credentials& credentials) {
  auto& api = ctx.own<SearchApi>(credentials);
  const auto check = [&] -> Task<> { co_await api.key_of(config.account); };
  const auto search = [&](std::string query, int max_results, Stop stop) -> Task<std::vector<WebSource>> {
    JsonObject body{{"query", query}, {"type", config.type}, {"numResults", max_results}};
    body["contents"].emplace_object()["highlights"] = true;
    const Json answer = co_await api.post(config.account, "/search", "x-api-key: ", std::move(body), stop);
    std::vector<WebSource> sources;
    for (const Json& entry : *co_await list_in(answer, "results")) {
      const JsonArray& highlights = array_of(member(entry, "highlights"));
      sources.push_back(
          source_of(entry, highlights.empty() ? Json() : highlights.front(), member(entry, "publishedDate")));
    }
    co_return sources;
  };
  DSH_TRY(web.add_search(ctx, "exa", {check, search}));
  return {};
}

}  // namespace

Plugin web_search_exa_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
