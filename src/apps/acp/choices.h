// What a person picks in the editor's menus: the mode, the model and the reasoning effort.
#pragma once

#include "plugins/host/hosted_session.h"

namespace dsh::acp {

// By route.
using KnownModels = StringMap<std::vector<ModelInfo>>;

struct Choices {
  std::string mode;
  CallConfig model;

  static Choices of(const HostedSession& hosted);
  bool operator==(const Choices&) const = default;

  JsonObject modes() const;
  // The current model is offered even if no route has listed it.
  JsonArray config_options(const KnownModels& known) const;
};

// `settings` with one option set. Fails with INVALID_VALUE.
Result<SessionSettings> with_option(SessionSettings settings, std::string_view option, std::string_view value);

}  // namespace dsh::acp
