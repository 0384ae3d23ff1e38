// The `web` seam: searching and fetching, through providers that other plugins add. It also decides which hosts an
// agent may contact.
#pragma once

#include "base/url.h"
#include "kernel/registry.h"
#include "plugins/network/hosts.h"
#include "plugins/tools/tool.h"

namespace dsh {

struct WebSource {
  std::string url;
  std::string title;
  std::string snippet;
  std::string published_at;

  void describe(Fields& fields) {
    fields.required("url", url);
    fields.sparse("title", title);
    fields.sparse("snippet", snippet);
    fields.sparse("publishedAt", published_at);
  }
};

struct SearchProvider {
  // Fails, saying what the user must set, unless it can be used. Sends nothing.
  std::function<Task<>()> check;
  std::function<Task<std::vector<WebSource>>(std::string query, int max_results, Stop stop)> search;
};

struct FetchRequest {
  std::string url;
  Millis time_limit;  // Not counting the time in `permit`.
  // Awaited before any host is looked up or contacted, also after a redirect.
  std::function<Task<>(const Url& url)> permit;
  Stop stop;
};

enum class BodyKind : uint8_t { html, text };
constexpr auto names_of(BodyKind /*tag*/) { return std::to_array<std::string_view>({"html", "text"}); }

struct PageBody {
  BodyKind kind = BodyKind::text;
  std::string content;  // UTF-8

  void describe(Fields& fields) {
    fields.required("kind", kind);
    fields.required("content", content);
  }
};

struct Page {
  std::string url;  // After redirects.
  int status = 0;
  PageBody body;
};

using FetchProvider = std::function<Task<Page>(FetchRequest request)>;

class Web {
 public:
  static constexpr std::string_view key = "web";

  struct Config {
    std::string search_provider;
    std::string fetch_provider;

    void describe(Fields& fields) {
      fields.sparse("searchProvider", search_provider,
                    "Defaults to DSH_WEB_SEARCH_PROVIDER, else the first by name whose key is set.");
      fields.sparse("fetchProvider", fetch_provider, "Defaults to DSH_WEB_FETCH_PROVIDER, else the first by name.");
    }
  };

  Web(Setting<Config> config, SandboxPolicy& policies, AllowedHosts& hosts)
      : config_(std::move(config)), policies_(policies), hosts_(hosts) {}

  Result<Effect> add_search(Context& ctx, std::string id, SearchProvider provider) {
    return searchers_.add(ctx, std::move(id), std::move(provider));
  }
  Result<Effect> add_fetch(Context& ctx, std::string id, FetchProvider provider) {
    return fetchers_.add(ctx, std::move(id), std::move(provider));
  }

  // Failures have WEB_ codes.
  Task<std::vector<WebSource>> search(const ToolCall& call, std::string query, int max_results);
  // Also fails with APPROVAL_DENIED.
  Task<Page> fetch(const ToolCall& call, std::string url, Millis time_limit);

 private:
  Task<Registry<SearchProvider>::Found> choose_searcher(const Scope& scope);
  Task<> permit(const ToolCall& call, const Url& url);

  Setting<Config> config_;
  SandboxPolicy& policies_;
  AllowedHosts& hosts_;
  Registry<SearchProvider> searchers_{"search provider"};
  Registry<FetchProvider> fetchers_{"fetch provider"};
};

}  // namespace dsh
