#include "plugins/web/search_api.h"

#include "base/text.h"

namespace dsh {
namespace {

constexpr size_t max_answer_bytes = 8 << 20;

}  // namespace

Task<std::string> SearchApi::key_of(SearchAccount account) const {
  if (account.literal_key.empty()) {
    Result<Credential> found = co_await attempt(credentials_.resolve(account.key_name));
    if (!found) {
      co_return fail(
          "WEB_PROVIDER_CREDENTIAL_MISSING", "{}",
          found.error().code == "MISSING_CREDENTIAL" ? account.key_name + " is not set" : found.error().message);
    }
    account.literal_key = std::move(found->secret);
  }
  if (std::ranges::any_of(account.literal_key, [](unsigned char byte) { return byte <= ' ' || byte > '~'; }))
    co_return fail("WEB_PROVIDER_CREDENTIAL_MISSING", "the key holds a character that no key has");
  co_return account.literal_key;
}

Task<Json> SearchApi::post(SearchAccount account, std::string path, std::string key_header, JsonObject body, Stop stop,
                           std::vector<std::string> headers) {
  const std::string key = co_await key_of(account);
  const std::string url = account.base_url.substr(0, account.base_url.find_last_not_of('/') + 1) + path;
  const std::string sent = to_json_text(Json(std::move(body)));
  headers.insert(headers.end(), {key_header + key, "Content-Type: application/json"});
  std::string answer;
  const auto collect = [&](const HttpResponse& /*response*/, std::string_view bytes) -> Result<Reading> {
    answer += bytes;
    if (answer.size() > max_answer_bytes) return fail("TOO_LARGE", "its answer is over {} bytes", max_answer_bytes);
    return Reading::more;
  };
  const auto response =
      co_await attempt(http_.send({.url = url, .headers = std::move(headers), .body = {sent}}, collect, stop));
  if (stop.stop_requested()) co_return fail("WEB_ABORTED", "the search was cancelled");
  if (!response) co_return fail("WEB_PROVIDER_ERROR", "the search service failed: {}", response.error().message);
  Result<Json> parsed = parse_json(answer);
  if (response->status == 200 && parsed) co_return std::move(*parsed);
  // Some services quote the key that they refuse.
  co_return fail("WEB_PROVIDER_ERROR", "the search service answered with HTTP {}: {}", response->status,
                 text::one_line(text::replace_all(text::replace_all(answer, key, "[key]"), "\n", " "), 500));
}

Result<const JsonArray*> list_in(const Json& answer, std::string_view key) {
  if (const JsonArray* list = member(answer, key).if_array()) return list;
  return fail("WEB_PROVIDER_ERROR", "the search service's answer has no list of {}", key);
}

WebSource source_of(const Json& entry, const Json& snippet, const Json& date) {
  return {std::string(string_of(member(entry, "url"))), std::string(string_of(member(entry, "title"))),
          std::string(string_of(snippet)), std::string(string_of(date))};
}

}  // namespace dsh
