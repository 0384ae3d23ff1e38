// The `prices` service: what a model's tokens cost, as far as the user has said.
#pragma once

#include "plugins/llm/reply.h"

namespace dsh {

struct Prices {
  static constexpr std::string_view key = "prices";

  // In the currency of the settings. Nothing if the model has no price.
  std::function<std::optional<double>(std::string_view provider, std::string_view model, const Usage& usage)> cost;
};

}  // namespace dsh
