// The config of the `llm-deepseek` row, and of its section in settings.yaml.
#pragma once

#include "plugins/llm/request.h"
#include "plugins/llm/retry_policy.h"

namespace dsh::deepseek {

enum class Thinking : uint8_t { enabled, disabled };
constexpr auto names_of(Thinking /*tag*/) { return std::to_array<std::string_view>({"enabled", "disabled"}); }

struct Model {
  std::string id;
  std::string name;
  std::optional<int64_t> context_window;
  std::optional<int64_t> max_tokens;
  std::vector<std::string> input_modalities;

  void describe(Fields& fields) {
    fields.required("id", id);
    fields.sparse("name", name);
    fields.optional("contextWindow", context_window).at_least(1);
    fields.optional("maxTokens", max_tokens).at_least(1);
    fields.sparse("inputModalities", input_modalities);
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
  int stream_idle_timeout_ms = 300'000;
  int stream_progress_timeout_ms = 900'000;
  RetryPolicy retry_policy;

  void describe(Fields& fields) {
    fields.optional("apiKeyEnv", api_key_env, "The name of the credential, not its value.");
    fields.sparse("baseURL", base_url, "Overrides DEEPSEEK_BASE_URL.");
    fields.optional("thinking", thinking);
    fields.optional("reasoningEffort", reasoning_effort);
    fields.optional("maxTokens", max_tokens, "The output limit; lowered to the room left in the window.").at_least(1);
    fields.optional("defaultContextWindow", default_context_window).at_least(1);
    fields.sparse("models", models, "Limits for single models.");
    fields.optional("streamIdleTimeoutMs", stream_idle_timeout_ms, "The longest wait for any byte.").at_least(1);
    fields.optional("streamProgressTimeoutMs", stream_progress_timeout_ms, "The longest wait for content.").at_least(1);
    fields.optional("retryPolicy", retry_policy);
  }
};

}  // namespace dsh::deepseek
