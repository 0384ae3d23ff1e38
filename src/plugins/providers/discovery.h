// Asks a server about its models, in the way of the route's catalog.
#pragma once

#include "plugins/providers/endpoint.h"

namespace dsh::providers {

// May make a local server load the model, since only then is its window fixed.
Task<ModelTraits> discover_model(const Endpoint& endpoint, std::string id, Stop stop);
// Those that can chat. Loads none.
Task<std::vector<ModelProfile>> discover_models(const Endpoint& endpoint, Stop stop);

}  // namespace dsh::providers
