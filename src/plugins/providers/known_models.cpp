#include "plugins/providers/known_models.h"

#include <algorithm>

#include "plugins/providers/discovery.h"

namespace dsh::providers {
namespace {

constexpr int64_t fallback_window = 262'144;
constexpr int64_t fallback_max_tokens = 32'768;
constexpr int max_lookups = 3;

ModelTraits family_of(const Route& route, std::string_view id) {
  ModelTraits traits;
  for (const auto& [start, family] : route.families) {
    if (id.starts_with(start)) traits.overlay(family);
  }
  return traits;
}

ModelTraits configured(const Route& route, std::string_view id) {
  ModelTraits traits;
  if (const auto listed = std::ranges::find(route.models, id, &ModelProfile::id); listed != route.models.end())
    traits.overlay(*listed);
  if (const auto found = route.model_overrides.find(id); found != route.model_overrides.end())
    traits.overlay(found->second);
  return traits;
}

ModelProfile combined(const Route& route, const std::string& id, const ModelTraits& discovered) {
  ModelProfile model{{.input = route.default_input}, id};
  for (const ModelTraits& layer : {family_of(route, id), discovered, {.compat = route.compat}, configured(route, id)})
    model.overlay(layer);
  return model;
}

ModelInfo info_of(const ModelProfile& model) {
  return {model.id, model.name, model.context_window, model.max_tokens,
          std::ranges::count(model.input, Modality::image) > 0};
}

// A look-up delays the first request by a round trip.
bool is_worth_asking(const Route& route, std::string_view id) {
  return !family_of(route, id).context_window &&
         (route.catalog != Catalog::openai || !configured(route, id).context_window);
}

}  // namespace

ModelInfo KnownModel::info() const {
  ModelInfo info = info_of(*profile);
  info.context_window = window();
  info.max_image_bytes = route->limits.max_image_bytes;
  return info;
}

void KnownModel::note_reply() {
  if (failed_lookups > 0 && failed_lookups < max_lookups) route = nullptr;
}

Task<KnownModel*> KnownModels::find(std::shared_ptr<const Route> route, std::string id, Connect connect, Stop stop) {
  KnownModel& known = models_[id];
  if (known.looking_up) co_await looked_up_.until([&] { return !known.looking_up; }, stop);
  if (known.route == route) co_return &known;

  Result<ModelTraits> discovered;
  if (is_worth_asking(*route, id)) {
    known.looking_up = true;
    const Finally release([&] {
      known.looking_up = false;
      looked_up_.notify();
    });
    const Result<Endpoint> endpoint = co_await attempt(connect());
    discovered = endpoint ? co_await attempt(discover_model(*endpoint, id, stop)) : Failed(endpoint.error());
    if (stop.stop_requested()) co_return aborted();
  }
  // A fault that matters recurs in the request itself, where it is reported and retried.
  known.failed_lookups = discovered || discovered.error().code == "HTTP_404" ? 0 : known.failed_lookups + 1;
  ModelProfile model = combined(*route, id, discovered.value_or(ModelTraits()));
  if (!model.context_window) model.context_window = route->default_context_window.value_or(fallback_window);
  if (!model.max_tokens) model.max_tokens = route->default_max_tokens.value_or(fallback_max_tokens);
  known.profile = std::make_shared<ModelProfile>(std::move(model));
  known.limit_is_configured = configured(*route, id).max_tokens.has_value();
  known.route = std::move(route);
  co_return &known;
}

Task<std::vector<ModelInfo>> KnownModels::list(const Endpoint& endpoint, Stop stop) {
  const Route& route = endpoint.route();
  std::vector<ModelProfile> models = route.models;
  if (models.empty()) models = co_await discover_models(endpoint, std::move(stop));
  for (const auto& [id, family] : route.families) {
    if (route.catalog == Catalog::none && !family.name.empty()) models.push_back({{}, id});
  }
  std::vector<ModelInfo> infos;
  infos.reserve(models.size());
  for (const ModelProfile& model : models) infos.push_back(info_of(combined(route, model.id, model)));
  std::ranges::sort(infos, {}, &ModelInfo::id);
  co_return infos;
}

}  // namespace dsh::providers
