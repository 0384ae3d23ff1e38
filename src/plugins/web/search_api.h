// What the search providers share: a key, and one JSON request for each query.
#pragma once

#include "base/http.h"
#include "plugins/credentials/credentials.h"
#include "plugins/web/web.h"

namespace dsh {

struct SearchAccount {
  std::string key_name;
  std::string literal_key;
  std::string base_url;

  void describe(Fields& fields) {
    fields.optional("apiKeyEnv", key_name, "The name of the credential that holds the key.");
    fields.sparse("apiKey", literal_key, "The key itself. Prefer apiKeyEnv, which keeps it out of config files.");
    fields.optional("baseURL", base_url, "Where the API is.");
  }
};

class SearchApi {
 public:
  explicit SearchApi(Credentials& credentials) : credentials_(credentials) {}

  // Fails with WEB_PROVIDER_CREDENTIAL_MISSING.
  Task<std::string> key_of(SearchAccount account) const;
  // `key_header` is what precedes the key, such as `Authorization: Bearer `. Fails with WEB_PROVIDER_ERROR.
  Task<Json> post(SearchAccount account, std::string path, std::string key_header, JsonObject body, Stop stop,
                  std::vector<std::string> headers = {});

 private:
  Credentials& credentials_;
  HttpClient http_;
};

// The list in `answer[key]`. Fails with WEB_PROVIDER_ERROR if there is none, which differs from an empty one.
Result<const JsonArray*> list_in(const Json& answer, std::string_view key);

// `snippet` and `date` are the entry's own, wherever it keeps them.
WebSource source_of(const Json& entry, const Json& snippet, const Json& date);

}  // namespace dsh
