// The `deepseek-official` search provider: one Messages request with the server's own search tool. Only the structured
// results are used, never the model's prose.
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/llm/llm.h"
#include "plugins/web/search_api.h"

namespace dsh {
namespace {

constexpr const char* provider_id = "deepseek-official";
constexpr const char* official_origin = "https://api.deepseek.com";
constexpr const char* usual_key = "DEEPSEEK_API_KEY";

struct Config {
  SearchAccount account{.key_name = usual_key};
  std::string model = "deepseek-flash";
  std::string api_version = "2023-06-01";
  int max_tokens = 4096;
  int max_uses = 5;

  void describe(Fields& fields) {
    account.describe(fields);
    fields.optional("model", model, "The model that runs the search.");
    fields.optional("apiVersion", api_version, "The `anthropic-version` header.");
    fields.optional("maxTokens", max_tokens, "For the model's reply.").at_least(1);
    fields.optional("maxUses", max_uses, "The most searches that the model makes for one query.").at_least(1);
  }
};

Result<std::vector<WebSource>> sources_in(const JsonArray& blocks) {
  StringMap<Json> quotes;
  for (const Json& block : blocks) {
    for (const Json& citation : array_of(member(block, "citations")))
      quotes.emplace(string_of(member(citation, "url")), member(citation, "cited_text"));
  }
  std::vector<WebSource> sources;
  bool searched = false;
  std::string_view failure = "the model made no search";
  for (const Json& block : blocks) {
    if (string_of(member(block, "type")) != "web_search_tool_result") continue;
    const Json& results = member(block, "content");
    searched = searched || results.is_array();
    if (results.is_object()) failure = string_of(member(results, "error_code"));
    for (const Json& entry : array_of(results))
      sources.push_back(
          source_of(entry, quotes[std::string(string_of(member(entry, "url")))], member(entry, "page_age")));
  }
  if (!searched) return fail("WEB_PROVIDER_ERROR", "the search service failed: {}", text::one_line(failure, 200));
  return sources;
}

class DeepSeekSearch {
 public:
  DeepSeekSearch(Context& ctx, Setting<Config> config, Credentials& credentials, Llm& llm)
      : ctx_(ctx), config_(std::move(config)), api_(credentials), llm_(llm) {}

  Task<> check() { co_await account(); }

  Task<std::vector<WebSource>> search(std::string query, int /*max_results*/, Stop stop) {
    const auto config = config_.get();
    JsonObject body{{"model", config->model}, {"max_tokens", config->max_tokens}};
    body["messages"].emplace_array().emplace_back(
        JsonObject{{"role", "user"}, {"content", "Search the web for: " + query}});
    body["tools"].emplace_array().emplace_back(
        JsonObject{{"type", "web_search_20250305"}, {"name", "web_search"}, {"max_uses", config->max_uses}});
    const Json answer = co_await api_.post(co_await account(), "/messages", "x-api-key: ", std::move(body), stop,
                                           {"anthropic-version: " + config->api_version});
    co_return co_await sources_in(*co_await list_in(answer, "content"));
  }

 private:
  Task<SearchAccount> account() {
    SearchAccount account = config_.get()->account;
    co_await api_.key_of(account);
    if (account.base_url.empty()) account.base_url = os::env("DEEPSEEK_SEARCH_BASE_URL").value_or("");
    if (!account.base_url.empty()) co_return account;
    // With the model at a gateway or a local server, the usual key is that server's, and must not go to DeepSeek.
    if (account.literal_key.empty() && account.key_name == usual_key && !co_await model_is_at_deepseek()) {
      co_return fail("WEB_PROVIDER_CREDENTIAL_MISSING",
                     "{} is the key of another server; set DEEPSEEK_SEARCH_BASE_URL to say where to search", usual_key);
    }
    account.base_url = fmt::format("{}/anthropic/v1", official_origin);
    co_return account;
  }

  Task<bool> model_is_at_deepseek() const {
    const std::string place = (co_await attempt(llm_.check(ctx_.scope(), provider_id))).value_or("") + ' ';
    co_return std::ranges::any_of(std::string_view("/ ,"),
                                  [&](char next) { return place.contains(official_origin + std::string(1, next)); });
  }

  Context& ctx_;
  Setting<Config> config_;
  SearchApi api_;
  Llm& llm_;
};

Result<> apply(Context& ctx, const Config& /*config*/, Web& web, Credentials& credentials, Settings& settings,
               Llm& llm) {
  auto& provider = ctx.own<DeepSeekSearch>(ctx, DSH_TRY(Setting<Config>::bind(ctx, settings, "web-search-deepseek")),
                                           credentials, llm);
  DSH_TRY(web.add_search(
      ctx, provider_id,
      {std::bind_front(&DeepSeekSearch::check, &provider), std::bind_front(&DeepSeekSearch::search, &provider)}));
  return {};
}

}  // namespace

Plugin web_search_deepseek_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
