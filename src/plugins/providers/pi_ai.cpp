// `llm-pi-ai`: the ready routes of config/routes.yml, and the user's own.
#include <set>

#include "base/embedded.h"
#include "kernel/plugin.h"
#include "plugins/attachments/attachments.h"
#include "plugins/providers/endpoint.h"
#include "plugins/providers/http_adapter.h"
#include "plugins/settings/settings.h"

namespace dsh::providers {
namespace {

// Named here so that a start need not parse their definitions.
constexpr std::array ready_routes{"anthropic", "gemini", "llama.cpp", "ollama", "openai", "openrouter", "vllm"};

struct Config {
  StringMap<RouteProfile> providers;

  void describe(Fields& fields) {
    fields.sparse("providers", providers, "Routes by name. One named after a ready route is laid over it.");
  }

  Checked find_mismatch() const {
    for (const auto& [name, profile] : providers) {
      if (name.empty() || name.contains('/') || name == Llm::every_provider)
        return Mismatch{"providers",
                        fmt::format("\"{}\" cannot name a route, since models are chosen as ROUTE/ID", name)};
    }
    return {};
  }
};

class Routes {
 public:
  Routes(Setting<Config> setting, Credentials& credentials) : setting_(std::move(setting)), credentials_(credentials) {}

  const Config& config() {
    if (auto latest = setting_.get(); latest != config_) {
      config_ = std::move(latest);
      routes_.clear();
      for (const auto& [name, profile] : config_->providers) credentials_.mark_secret(profile.api_key_env);
    }
    return *config_;
  }

  std::shared_ptr<const Route> get(const std::string& name) {
    const Config& current = config();
    std::shared_ptr<const Route>& route = routes_[name];
    if (!route) route = build(name, current);
    return route;
  }

 private:
  std::shared_ptr<const Route> build(const std::string& name, const Config& current) {
    constexpr std::string_view file = "config/routes.yml";
    if (ready_.is_null()) ready_ = parse_yaml(embedded_file(file).value(), file).value().value;
    Json definition = member(ready_, name).is_null() ? JsonObject() : member(ready_, name);
    const std::string usual(string_of(member(definition, "baseURL")));
    definition.get_object().erase("baseURL");
    if (const auto own = current.providers.find(name); own != current.providers.end())
      merge_json(definition, to_json(own->second));
    auto route = std::make_shared<Route>(from_json<Route>(definition, UnknownKeys::refuse).value());
    route->name = name;
    settle_base_url(*route, usual);
    return route;
  }

  Setting<Config> setting_;
  Credentials& credentials_;
  std::shared_ptr<const Config> config_;
  Json ready_;
  StringMap<std::shared_ptr<const Route>> routes_;
};

Result<> apply(Context& ctx, const Config& /*config*/, Llm& llm, Settings& settings, Credentials& credentials,
               Launch& launch) {
  auto& routes = ctx.own<Routes>(DSH_TRY(Setting<Config>::bind(ctx, settings, "llm-pi-ai")), credentials);
  const auto add_new_routes = [&, &added = ctx.own<std::set<std::string>>()] -> Result<> {
    std::set<std::string> names(ready_routes.begin(), ready_routes.end());
    for (const auto& [name, profile] : routes.config().providers) names.insert(name);
    for (const std::string& name : names) {
      if (!added.insert(name).second) continue;
      DSH_TRY(add_route(ctx, llm, credentials, launch, name, [&routes, name] { return routes.get(name); }));
    }
    return {};
  };
  DSH_TRY(add_new_routes());
  ctx.on<SettingsUpdated>([&ctx, add_new_routes](const SettingsUpdated& /*event*/) {
    if (const Result<> added = add_new_routes(); !added) ctx.notice(added.error().message);
  });
  return {};
}

}  // namespace
}  // namespace dsh::providers

namespace dsh {
Plugin llm_pi_ai_plugin() { return define_plugin<providers::apply>({.finds = {Attachments::key}}); }
}  // namespace dsh
