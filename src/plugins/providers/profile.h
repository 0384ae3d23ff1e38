// What a user can say about a route and its models. The keys are those of upstream's `llm-pi-ai`.
#pragma once

#include "plugins/llm/request.h"
#include "plugins/llm/retry_policy.h"

namespace dsh {
namespace providers {

enum class Api : uint8_t { chat, responses, messages };
constexpr auto names_of(Api /*tag*/) {
  return std::to_array<std::string_view>({"openai-completions", "openai-responses", "anthropic-messages"});
}

enum class Modality : uint8_t { text, image };
constexpr auto names_of(Modality /*tag*/) { return std::to_array<std::string_view>({"text", "image"}); }

enum class CacheRetention : uint8_t { none, brief, extended };
constexpr auto names_of(CacheRetention /*tag*/) { return std::to_array<std::string_view>({"none", "short", "long"}); }

enum class LimitField : uint8_t { max_tokens, max_completion_tokens };
constexpr auto names_of(LimitField /*tag*/) {
  return std::to_array<std::string_view>({"max_tokens", "max_completion_tokens"});
}

enum class CacheFormat : uint8_t { anthropic };
constexpr auto names_of(CacheFormat /*tag*/) { return std::to_array<std::string_view>({"anthropic"}); }

enum class ThinkingFormat : uint8_t {
  openai,
  deepseek,
  openrouter,
  together,
  zai,
  qwen,
  chat_template,
  qwen_chat_template,
  string_thinking,
  ant_ling
};
constexpr auto names_of(ThinkingFormat /*tag*/) {
  return std::to_array<std::string_view>({"openai", "deepseek", "openrouter", "together", "zai", "qwen",
                                          "chat-template", "qwen-chat-template", "string-thinking", "ant-ling"});
}

// How a server departs from its protocol. What is unset follows the route, and then the default.
struct Compat {
  std::optional<bool> store, developer_role, reasoning_effort, usage_in_streaming, result_name, answer_after_results,
      thinking_as_text, reasoning_on_every_reply, signed_calls, strict_mode, long_cache, temperature, adaptive_thinking,
      empty_signature, eager_input, cache_on_tools, strict_tools;
  std::optional<LimitField> limit_field;
  std::optional<ThinkingFormat> thinking_format;
  std::optional<CacheFormat> cache_format;
  StringMap<Json> template_arguments;

  void describe(Fields& fields);
};

// The levels that a model offers, each with its name on the wire. An empty name is not sent.
struct Efforts {
  using Level = std::pair<Effort, std::string>;
  std::map<Effort, std::string> names;

  // `off` is called `none`.
  static Level standard(Effort effort);
  // The least that is not below `wanted`, or else the most. Nothing if the model does not reason.
  std::optional<Level> nearest(Effort wanted) const;
};

// What is unset is not known.
struct ModelTraits {
  std::string name;
  std::optional<int64_t> context_window;
  std::optional<int64_t> max_tokens;
  std::vector<Modality> input;
  std::optional<Efforts> efforts;
  Compat compat;

  // Takes over all that `other` knows.
  void overlay(const ModelTraits& other);
  void describe(Fields& fields);
};

struct ModelProfile : ModelTraits {
  std::string id;

  void describe(Fields& fields);
};

struct ThinkingBudgets {
  int64_t minimal = 1024;
  int64_t low = 2048;
  int64_t medium = 8192;
  int64_t high = 16'384;

  void describe(Fields& fields);
};

// What `llm-deepseek` has too.
struct RequestLimits {
  int idle_ms = 300'000;
  int progress_ms = 900'000;
  int64_t max_image_bytes = 16 << 20;
  RetryPolicy retry_policy;

  void describe(Fields& fields);
};

struct RouteProfile {
  std::string api_key_env;
  std::string display_name;
  std::optional<Api> api;
  std::string base_url;
  StringMap<std::string> headers;
  std::vector<ModelProfile> models;
  StringMap<ModelTraits> model_overrides;
  Compat compat;
  std::optional<int64_t> default_context_window;
  std::optional<int64_t> default_max_tokens;
  std::vector<Modality> default_input;
  std::optional<Effort> reasoning;
  ThinkingBudgets thinking_budgets;
  std::optional<CacheRetention> cache_retention;
  RequestLimits limits;
  std::array<Json, 5> unused;

  void describe(Fields& fields);
};

// Where a server tells of its models.
enum class Catalog : uint8_t { openai, none, anthropic, openrouter, gemini, ollama, llama_cpp };
constexpr auto names_of(Catalog /*tag*/) {
  return std::to_array<std::string_view>(
      {"openai", "none", "anthropic", "openrouter", "gemini", "ollama", "llama.cpp"});
}

// A profile, with what only the built-in routes say.
struct Route : RouteProfile {
  std::string name;
  std::string base_url_env;
  std::string base_path;  // Added to a base URL that lacks it.
  std::string key_advice;
  bool local = false;   // It needs no key.
  bool hosted = false;  // It is at its maker's own address.
  bool always_limits_output = false;
  Catalog catalog = Catalog::openai;
  StringMap<ModelTraits> families;  // By the start of an id. Longer starts overlay shorter ones.

  void describe(Fields& fields);
};

}  // namespace providers

DSH_DECLARE_CODEC(providers::Efforts);

}  // namespace dsh
