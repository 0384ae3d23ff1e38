// Which model a session goes on with.
#pragma once

#include "plugins/session/core_events.h"

namespace dsh {
namespace logged {

// A person's choice. It is logged by itself, since no request may follow it.
struct ModelSelection {
  static constexpr std::string_view type = "model/selection";
  static constexpr bool ignorable = true;
  CallConfig config;

  void describe(Fields& fields) { config.describe(fields); }
};

}  // namespace logged

// A projection: the model of the latest request or choice.
struct ChosenModel {
  static constexpr std::string_view key = "chosen-model/2";

  std::string provider;  // Empty before either.
  std::string model;
  std::optional<Effort> effort;  // Only a person's choice stays; otherwise the settings decide.
  bool was_picked = false;       // For this session itself, and not by a default.

  void apply(const SessionEvent& event) {
    const CallConfig* config = nullptr;
    if (const auto* header = event.as<logged::Header>()) config = &header->header->config;
    if (const auto* choice = event.as<logged::ModelSelection>()) {
      config = &choice->config;
      was_picked = true;
      if (config->reasoning_effort) effort = config->reasoning_effort;
    }
    if (!config) return;
    provider = config->provider;
    model = config->model;
  }

  CallConfig over(CallConfig defaults) const {
    defaults.provider = provider;
    defaults.model = model;
    if (effort) defaults.reasoning_effort = effort;
    return defaults;
  }

  void describe(Fields& fields) {
    fields.required("provider", provider);
    fields.required("model", model);
    fields.optional("effort", effort);
    fields.required("wasPicked", was_picked);
  }
};

}  // namespace dsh
