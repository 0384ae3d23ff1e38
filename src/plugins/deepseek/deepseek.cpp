// The `deepseek-official` route: DeepSeek, or any compatible server at DEEPSEEK_BASE_URL.
#include "kernel/plugin.h"
#include "plugins/attachments/attachments.h"
#include "plugins/providers/endpoint.h"
#include "plugins/providers/http_adapter.h"
#include "plugins/settings/settings.h"

namespace dsh {
namespace {

using providers::Modality;

constexpr const char* route_name = "deepseek-official";
constexpr std::string_view official_url = "https://api.deepseek.com";

enum class Thinking : uint8_t { enabled, disabled };
constexpr auto names_of(Thinking /*tag*/) { return std::to_array<std::string_view>({"enabled", "disabled"}); }

struct Model {
  std::string id;
  providers::ModelTraits traits;

  void describe(Fields& fields) {
    fields.required("id", id, "As the server knows it.");
    fields.sparse("name", traits.name, "For people.");
    fields.optional("contextWindow", traits.context_window, "In tokens.").at_least(1);
    fields.optional("maxTokens", traits.max_tokens, "The output limit.").at_least(1);
    fields.sparse("inputModalities", traits.input, "What the model takes.");
  }
};

struct Config {
  std::string api_key_env = "DEEPSEEK_API_KEY";
  std::string base_url;
  Thinking thinking = Thinking::enabled;
  Effort reasoning_effort = Effort::high;
  int64_t max_tokens = 256'000;
  int64_t default_context_window = 1'000'000;
  std::vector<Model> models;
  providers::RequestLimits limits;

  void describe(Fields& fields) {
    fields.optional("apiKeyEnv", api_key_env, "The name of the credential, not its value.");
    fields.sparse("baseURL", base_url, "Overrides DEEPSEEK_BASE_URL. One that ends in /anthropic speaks Messages.");
    fields.optional("thinking", thinking, "Whether the model reasons before it answers.");
    fields.optional("reasoningEffort", reasoning_effort, "Raised to the next of low, high and max.");
    fields.optional("maxTokens", max_tokens, "The output limit; lowered to the room left in the window.").at_least(1);
    fields.optional("defaultContextWindow", default_context_window, "In tokens.").at_least(1);
    fields.sparse("models", models, "Limits for single models.");
    limits.describe(fields);
  }
};

std::shared_ptr<const providers::Route> route_for(const Config& config) {
  using namespace providers;
  auto route = std::make_shared<Route>();
  route->name = route_name;
  route->api_key_env = config.api_key_env;
  route->key_advice =
      "DeepSeek issues keys at https://platform.deepseek.com/api_keys; for a server that checks none, any value will "
      "do. For another provider, see `dsh models`. To try dsh without a key, run `dsh demo`.";
  route->base_url = config.base_url;
  route->base_url_env = "DEEPSEEK_BASE_URL";
  settle_base_url(*route, official_url);
  if (route->base_url.ends_with("/anthropic") || route->base_url.ends_with("/anthropic/v1")) {
    route->api = Api::messages;
    settle_base_url(*route, fmt::format("{}/anthropic", official_url));
  }
  if (route->hosted || route->api == Api::messages) route->catalog = Catalog::none;
  route->reasoning = config.thinking == Thinking::disabled ? Effort::off : config.reasoning_effort;
  route->compat = {
      .reasoning_on_every_reply = true, .empty_signature = true, .thinking_format = ThinkingFormat::deepseek};
  route->cache_retention = CacheRetention::none;  // It caches unasked.
  route->always_limits_output = true;
  route->limits = config.limits;

  const Efforts efforts{{{Effort::off, ""}, {Effort::low, "low"}, {Effort::high, "high"}, {Effort::max, "max"}}};
  route->families = {
      {"", {.context_window = config.default_context_window, .max_tokens = config.max_tokens, .efforts = efforts}},
      {"deepseek-flash", {.name = "DeepSeek Flash", .input = {Modality::text, Modality::image}}},
      {"deepseek-v4-flash", {.input = {Modality::text, Modality::image}}},
      {"deepseek-v4-pro", {.name = "DeepSeek V4 Pro"}}};
  for (const Model& model : config.models) route->model_overrides.emplace(model.id, model.traits);
  return route;
}

struct CurrentRoute {
  Setting<Config> setting;
  std::shared_ptr<const Config> config;
  std::shared_ptr<const providers::Route> route;

  std::shared_ptr<const providers::Route> operator()() {
    if (auto latest = setting.get(); latest != config) {
      config = std::move(latest);
      route = route_for(*config);
    }
    return route;
  }
};

Result<> apply(Context& ctx, const Config& /*config*/, Llm& llm, Settings& settings, Credentials& credentials,
               Launch& launch) {
  CurrentRoute current{DSH_TRY(Setting<Config>::bind(ctx, settings, "llm-deepseek"))};
  credentials.mark_secret(current()->api_key_env);
  return providers::add_route(ctx, llm, credentials, launch, route_name, std::move(current));
}

}  // namespace

Plugin llm_deepseek_plugin() { return define_plugin<apply>({.finds = {Attachments::key}}); }

}  // namespace dsh
