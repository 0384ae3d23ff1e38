#include "plugins/providers/profile.h"

namespace dsh {

using providers::Efforts;

Checked CodecFor<Efforts>::read(const Json& source, Efforts& target, UnknownKeys unknown) {
  if (source == false) return {};
  if (source.is_array()) {
    std::vector<Effort> levels;
    if (Checked mismatch = CodecFor<std::vector<Effort>>::read(source, levels, unknown)) return mismatch;
    for (const Effort level : levels) target.names.insert(Efforts::standard(level));
    return {};
  }
  if (!source.is_object()) return Mismatch{"", "must be false, a list of levels, or a map from level to wire name"};
  for (const auto& [key, name] : source.get_object()) {
    Effort level{};
    if (Checked mismatch = CodecFor<Effort>::read(Json(key), level, unknown)) return std::move(*mismatch).under(key);
    if (string_of(name).empty() && (level != Effort::off || !name.is_null()))
      return Mismatch{key, "must be the level's name on the wire"};
    target.names[level] = string_of(name);
  }
  return {};
}

void CodecFor<Efforts>::write(const Efforts& source, std::string& out) {
  JsonObject names;
  for (const auto& [level, name] : source.names) names[name_of(level)] = name.empty() ? Json() : Json(name);
  write_json_value(names, out);
}

JsonObject CodecFor<Efforts>::schema() { return {{"type", JsonArray{"boolean", "array", "object"}}}; }

namespace providers {

Efforts::Level Efforts::standard(Effort effort) {
  return {effort, std::string(effort == Effort::off ? "none" : name_of(effort))};
}

std::optional<Efforts::Level> Efforts::nearest(Effort wanted) const {
  if (names.empty()) return {};
  const auto above = names.lower_bound(wanted);
  return above == names.end() ? *names.rbegin() : *above;
}

void Compat::describe(Fields& fields) {
  fields.optional("supportsStore", store, "Chat Completions: send `store: false`.");
  fields.optional("supportsDeveloperRole", developer_role, "Send the prompt in the `developer` role.");
  fields.optional("supportsReasoningEffort", reasoning_effort, "Chat Completions: false omits `reasoning_effort`.");
  fields.optional("supportsUsageInStreaming", usage_in_streaming, "Chat Completions: false omits `stream_options`.");
  fields.optional("maxTokensField", limit_field, "Chat Completions: the output limit's name.");
  fields.optional("requiresToolResultName", result_name, "Chat Completions: name the tool in each result.");
  fields.optional("requiresAssistantAfterToolResult", answer_after_results,
                  "Put a reply between a result and a user message.");
  fields.optional("requiresThinkingAsText", thinking_as_text, "Chat Completions: send reasoning back in tags.");
  fields.optional("requiresReasoningContentOnAssistantMessages", reasoning_on_every_reply,
                  "While thinking, send empty reasoning with a reply that had none.");
  fields.optional("requiresThoughtSignatures", signed_calls,
                  "Chat Completions: mark unsigned calls as Gemini requires.");
  fields.optional("thinkingFormat", thinking_format, "How the request says whether and how hard to think.");
  fields.sparse("chatTemplateKwargs", template_arguments,
                "For the `chat-template` format. A value may be `{$var: thinking.enabled}` or `{$var: "
                "thinking.effort}`, with `omitWhenOff`.");
  fields.optional("supportsStrictMode", strict_mode, "Responses: false omits `strict: false` from tools.");
  fields.optional("cacheControlFormat", cache_format, "Chat Completions: send Anthropic's `cache_control`.");
  fields.optional("supportsLongCacheRetention", long_cache, "False makes `cacheRetention: long` mean `short`.");
  fields.optional("supportsTemperature", temperature, "False omits `temperature`.");
  fields.optional("forceAdaptiveThinking", adaptive_thinking, "Messages: send an effort in place of a budget.");
  fields.optional("allowEmptySignature", empty_signature, "Messages: send back reasoning that has no signature.");
  constexpr std::string_view never_sent = "No effect: the field is never sent.";
  fields.optional("supportsEagerToolInputStreaming", eager_input, never_sent);
  fields.optional("supportsCacheControlOnTools", cache_on_tools, never_sent);
  fields.optional("supportsStrictTools", strict_tools, never_sent);
}

void ModelTraits::overlay(const ModelTraits& other) {
  if (!other.name.empty()) name = other.name;
  if (other.context_window) context_window = other.context_window;
  if (other.max_tokens) max_tokens = other.max_tokens;
  if (!other.input.empty()) input = other.input;
  if (other.efforts) efforts = other.efforts;
  std::ignore = Fields::of(compat).read(to_json(other.compat), UnknownKeys::ignore);
}

void ModelTraits::describe(Fields& fields) {
  fields.sparse("name", name, "For people.");
  fields.optional("contextWindow", context_window, "In tokens.").at_least(1);
  fields.optional("maxTokens", max_tokens, "The output limit; lowered to the room left in the window.").at_least(1);
  fields.sparse("input", input, "What the model takes.");
  fields.optional("reasoningEfforts", efforts,
                  "The levels that it offers, as a list or with their names on the wire; false if it does not reason.");
  fields.optional("compat", compat, "Laid over the route's.");
}

void ModelProfile::describe(Fields& fields) {
  fields.required("id", id, "As the server knows it.");
  ModelTraits::describe(fields);
}

void ThinkingBudgets::describe(Fields& fields) {
  fields.optional("minimal", minimal, "In tokens.").at_least(1024);
  fields.optional("low", low, "In tokens.").at_least(1024);
  fields.optional("medium", medium, "In tokens.").at_least(1024);
  fields.optional("high", high, "In tokens; also for the levels above.").at_least(1024);
}

void RequestLimits::describe(Fields& fields) {
  fields.optional("streamIdleTimeoutMs", idle_ms, "The longest wait for any byte.").at_least(1);
  fields.optional("streamProgressTimeoutMs", progress_ms, "The longest wait for content.").at_least(1);
  fields.optional("maxRequestImageBytes", max_image_bytes, "In base64. Beyond it, old images are shed.").at_least(1);
  fields.optional("retryPolicy", retry_policy, "When and how often a failed request is sent again.");
}

void RouteProfile::describe(Fields& fields) {
  fields.sparse("apiKeyEnv", api_key_env, "The name of the credential, not its value. Without it, no key is sent.");
  fields.sparse("displayName", display_name, "For people.");
  fields.optional("api", api, "The protocol; by default Chat Completions.");
  fields.sparse("baseURL", base_url, "Overrides a ready route's variable.");
  fields.sparse("headers", headers, "Sent with each request.");
  fields.sparse("models", models, "Listed in place of the server's own.");
  fields.sparse("modelOverrides", model_overrides, "Corrections to single models, by id.");
  fields.optional("compat", compat, "How the server departs from its protocol.");
  fields.optional("defaultContextWindow", default_context_window, "If nothing else says; 262144.").at_least(1);
  fields.optional("defaultMaxTokens", default_max_tokens, "If nothing else says; 32768.").at_least(1);
  fields.sparse("defaultInput", default_input, "If nothing else says; text alone.");
  fields.optional("reasoning", reasoning, "The effort for models that are known to reason.");
  fields.optional("thinkingBudgets", thinking_budgets, "Messages: for models that take a budget.");
  fields.optional("cacheRetention", cache_retention, "How long the provider is asked to cache; by default short.");
  limits.describe(fields);
  constexpr std::array upstream_only{"transport", "timeoutMs", "websocketConnectTimeoutMs", "requestImagePixelBudget",
                                     "requestImageMaxBytes"};
  for (size_t index = 0; index < unused.size(); ++index)
    fields.sparse(upstream_only[index], unused[index], "Upstream's; no effect.");
}

void Route::describe(Fields& fields) {
  RouteProfile::describe(fields);
  fields.sparse("baseURLEnv", base_url_env);
  fields.sparse("basePath", base_path);
  fields.sparse("keyAdvice", key_advice);
  fields.sparse("local", local);
  fields.sparse("alwaysLimitsOutput", always_limits_output);
  fields.optional("catalog", catalog);
  fields.sparse("families", families);
}

}  // namespace providers
}  // namespace dsh
