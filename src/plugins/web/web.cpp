#include "plugins/web/web.h"

#include <fnmatch.h>

#include "base/os/system.h"
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/agent/events.h"
#include "plugins/approval/approval.h"
#include "plugins/sandbox/policy.h"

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

bool matches_host(std::span<const std::string> patterns, const std::string& host) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    // The brackets of an IPv6 address are no character class.
    return pattern.starts_with('[') ? pattern == host : fnmatch(pattern.c_str(), host.c_str(), FNM_CASEFOLD) == 0;
  });
}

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
  if (policies_.for_session(call.session()).mode == SandboxMode::danger_full_access ||
      matches_host(config_.get()->allowed_hosts, url.host))
    co_return;
  Consent& consent = consents_[call.agent.id()];
  co_await answered_.until([&] { return !consent.being_asked.contains(url.host); }, call.stop);
  if (consent.hosts.contains(url.host)) co_return;

  consent.being_asked.insert(url.host);
  const Result<> approved = co_await attempt(require_approval(
      ctx_, call, fmt::format("contact {} for the rest of this session, starting with {}", url.host, url.text)));
  consent.being_asked.erase(url.host);
  answered_.notify();
  if (!approved) {
    co_await fail(
        approved.error().code,
        "{} was not contacted: {} To allow it, the user can add it to `web: {{allowHosts: [...]}}` in settings.yaml.",
        url.host, approved.error().message);
  }
  consent.hosts.insert(url.host);
}

namespace {

Result<> apply(Context& ctx, const Web::Config& /*config*/, Settings& settings, SandboxPolicy& policies) {
  auto& web = ctx.provide<Web>(ctx, DSH_TRY(Setting<Web::Config>::bind(ctx, settings, "web")), policies);
  ctx.on<AgentDisposing>([&web](const AgentDisposing& event) -> Task<> {
    web.forget(event.agent);
    co_return;
  });
  return {};
}

}  // namespace

Plugin web_plugin() { return define_plugin<apply>({.optional = true, .finds = {Approval::key}}); }

}  // namespace dsh
