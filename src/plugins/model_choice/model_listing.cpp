#include "plugins/model_choice/model_listing.h"

namespace dsh {

Task<ModelListings> ask_routes(const Llm& llm, const Scope& scope, std::vector<std::string> routes, Stop stop) {
  ModelListings listings;
  TaskScope asking;
  for (const std::string& route : routes.empty() ? llm.providers(scope) : routes) {
    asking.spawn([&, route] -> Task<> {
      auto listing = co_await attempt(llm.models(scope, route, stop));
      listings.insert_or_assign(route, std::move(listing));
    });
  }
  co_await asking.join();
  if (stop.stop_requested()) co_return aborted();
  co_return listings;
}

std::vector<ListedModel> models_in(const ModelListings& listings) {
  std::vector<ListedModel> models;
  for (const auto& [route, listing] : listings) {
    for (const ModelInfo& model : listing.value_or(std::vector<ModelInfo>())) models.push_back({route, model});
  }
  return models;
}

}  // namespace dsh
