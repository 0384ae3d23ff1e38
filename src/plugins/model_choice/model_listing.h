// Which models can be used now.
#pragma once

#include "plugins/llm/llm.h"

namespace dsh {

// By route.
using ModelListings = StringMap<Result<std::vector<ModelInfo>>>;

struct ListedModel {
  std::string provider;
  ModelInfo model;

  void describe(Fields& fields) {
    fields.required("provider", provider);
    model.describe(fields);
  }
};

// Asks the routes, or else all of them, at once.
Task<ModelListings> ask_routes(const Llm& llm, const Scope& scope, std::vector<std::string> routes, Stop stop);
std::vector<ListedModel> models_in(const ModelListings& listings);

}  // namespace dsh
