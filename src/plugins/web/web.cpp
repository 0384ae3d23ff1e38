#include "plugins/web/web.h"

#include "base/os/system.h"
#include "base/text.h"
#include "kernel/plugin.h"

namespace dsh {
namespace {

// The one that the user has named, or else all.
template <class Provider>
auto candidates(const Registry<Provider>& registry, const Scope& scope, const std::string& configured,
                const char* variable) -> Result<StringMap<typename Registry<Provider>::Found>> {
  auto providers = registry.visible(scope);
  const std::string named = configured.empty() ? os::env(variable).value_or("") : configured;
  if (!named.empty() && !providers.contains(named))
    return fail("WEB_PROVIDER_CONFIGURED_MISSING",
                "the user has chosen the web provider \"{}\", and there is none of that name", named);
  std::erase_if(providers, [&](const auto& entry) { return !named.empty() && entry.first != named; });
  if (providers.empty()) return fail("WEB_PROVIDER_UNAVAILABLE", "no provider for this is enabled");
  return providers;
}

}  // namespace

Task<Registry<SearchProvider>::Found> Web::choose_searcher(const Scope& scope) {
  const auto providers =
      co_await candidates(searchers_, scope, config_.get()->search_provider, "DSH_WEB_SEARCH_PROVIDER");
  std::vector<std::string> obstacles;
  for (const auto& [id, provider] : providers) {
    if (searchers_.find(scope, id) != provider) continue;
    const Context::Hold hold(*provider->owner);
    const Result<> usable = co_await attempt(provider->value.check());
    if (usable) co_return provider;
    obstacles.push_back(fmt::format("{}: {}", id, usable.error().message));
  }
  co_return fail("WEB_PROVIDER_CREDENTIAL_MISSING",
                 "web search is not set up, so nothing was sent. The user can mend one of these:\n{}",
                 text::join(obstacles, "\n"));
}

Task<std::vector<WebSource>> Web::search(const ToolCall& call, std::string query, int max_results) {
  const auto provider = co_await choose_searcher(call.agent.scope());
  const Context::Hold hold(*provider->owner);
  co_return co_await provider->value.search(std::move(query), max_results, call.stop);
}

Task<Page> Web::fetch(const ToolCall& call, std::string url, Millis time_limit) {
  const auto provider =
      (co_await candidates(fetchers_, call.agent.scope(), config_.get()->fetch_provider, "DSH_WEB_FETCH_PROVIDER"))
          .begin()
          ->second;
  const Context::Hold hold(*provider->owner);
  co_return co_await provider->value(
      {std::move(url), time_limit, [&](const Url& hop) { return permit(call, hop); }, call.stop});
}

Task<> Web::permit(const ToolCall& call, const Url& url) {
  return hosts_.permit({&call.agent, &call, policies_.for_session(call.session()).mode, call.stop},
                       {url.host, std::stoi(url.port)});
}

namespace {

Result<> apply(Context& ctx, const Web::Config& /*config*/, Settings& settings, SandboxPolicy& policies,
               AllowedHosts& hosts) {
  ctx.provide<Web>(DSH_TRY(Setting<Web::Config>::bind(ctx, settings, "web")), policies, hosts);
  return {};
}

}  // namespace

Plugin web_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
