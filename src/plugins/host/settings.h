// What a front end can choose for a session.
#pragma once

#include "plugins/llm/llm.h"
#include "plugins/sandbox/sandbox.h"

namespace dsh {

struct ModelChoice {
  std::string provider;
  std::string model;
  std::optional<Effort> effort;
  std::optional<int64_t> max_tokens;

  // Fails with UNKNOWN_PROVIDER or INVALID_VALUE.
  Result<CallConfig> over(CallConfig config, const Llm& llm, const Scope& scope) const {
    if (provider.empty()) {
      DSH_TRY(llm.check_model_name(scope, model));
      if (!model.empty()) config = llm.with_model(scope, std::move(config), model);
    } else {
      DSH_TRY(llm.adapter(scope, provider));
      if (model.empty() && provider != config.provider)
        return fail("INVALID_VALUE", "the provider {} needs a model", provider);
      config.provider = provider;
      if (!model.empty()) config.model = model;
    }
    if (effort) config.reasoning_effort = effort;
    if (max_tokens) config.max_tokens = max_tokens;
    return config;
  }

  void describe(Fields& fields) {
    fields.sparse("provider", provider);
    fields.sparse("model", model, "Without a provider, it may be `ROUTE/ID`.");
    fields.optional("reasoningEffort", effort);
    fields.optional("maxTokens", max_tokens, "The longest reply.").at_least(1);
  }
};

// What is left out stays as it is.
struct SessionSettings {
  ModelChoice model;
  std::optional<SandboxMode> permission_mode;
  std::optional<bool> plan;
  std::optional<std::string> permission_preset;

  void describe(Fields& fields) {
    model.describe(fields);
    fields.optional("permissionMode", permission_mode, "`danger-full-access` lasts only until the session is closed.");
    fields.optional("permissionPreset", permission_preset,
                    "A mode and an approval policy, by name. `permissionMode` wins.");
    fields.optional("plan", plan, "Plan mode: nothing is written until a plan is approved.");
  }
};

}  // namespace dsh
