// Requests in OpenAI's Chat Completions.
#include <algorithm>

#include "plugins/providers/chat_stream.h"
#include "plugins/providers/protocol.h"

namespace dsh::providers {
namespace {

// What Google documents for a call that Gemini did not make.
constexpr std::string_view unsigned_call = R"({"google":{"thought_signature":"skip_thought_signature_validator"}})";

JsonObject template_arguments(const Target& target) {
  JsonObject arguments;
  for (const auto& [name, value] : target.compat().template_arguments) {
    const Json& variable = member(value, "$var");
    if (variable.is_null()) {
      arguments[name] = value;
    } else if (target.effort && (target.thinking() || member(value, "omitWhenOff") != true)) {
      if (variable == "thinking.enabled") arguments[name] = target.thinking();
      if (variable == "thinking.effort" && !target.effort->second.empty()) arguments[name] = target.effort->second;
    }
  }
  return arguments;
}

void add_thinking(JsonObject& options, const Target& target) {
  using enum ThinkingFormat;
  const ThinkingFormat format = target.compat().thinking_format.value_or(openai);
  if (format == chat_template) options["chat_template_kwargs"] = template_arguments(target);
  if (!target.effort) return;
  const bool on = target.thinking();
  const std::string& level = target.effort->second;
  const bool takes_level = target.compat().reasoning_effort.value_or(format == openai || format == deepseek);
  if (format == deepseek || format == zai) options["thinking"] = JsonObject{{"type", on ? "enabled" : "disabled"}};
  if (format == together) options["reasoning"] = JsonObject{{"enabled", on}};
  if (format == qwen) options["enable_thinking"] = on;
  if (format == qwen_chat_template) options["chat_template_kwargs"] = JsonObject{{"enable_thinking", on}};
  if (format == string_thinking) options["thinking"] = level.empty() ? "none" : level;
  if (format == openrouter || (format == ant_ling && on))
    options["reasoning"] = JsonObject{{"effort", level.empty() ? "none" : level}};
  if (takes_level && !level.empty() && (on || format == openai)) options["reasoning_effort"] = level;
}

std::string head(const RequestHeader& header, const Target& target) {
  const CallConfig& config = header.config;
  const Compat& compat = target.compat();
  JsonObject options{{"model", config.model}, {"stream", true}};
  if (compat.usage_in_streaming != false) options["stream_options"] = JsonObject{{"include_usage", true}};
  if (compat.store == true) options["store"] = false;
  if (compat.cache_format && !target.cache_control().is_null()) options["cache_control"] = target.cache_control();
  add_thinking(options, target);
  if (config.temperature && compat.temperature != false) options["temperature"] = *config.temperature;
  if (!config.stop.empty()) options["stop"] = to_json(config.stop);

  std::string head = opening(std::move(options), header.tools ? "tools" : "messages");
  if (header.tools) {
    for (const ToolSchema& tool : *header.tools) {
      head +=
          fmt::format(R"({}{{"type":"function","function":{}}})", head.ends_with('[') ? "" : ",", to_json_text(tool));
    }
    head += R"(],"messages":[)";
  }
  if (!header.system.empty()) {
    head += fmt::format(R"({{"role":"{}","content":{}}})", compat.developer_role == true ? "developer" : "system",
                        to_json_text(header.system));
  }
  return head;
}

JsonObject tail(const Ending& ending, const Target& target) {
  if (!ending.max_tokens) return {};
  return {{name_of(target.compat().limit_field.value_or(LimitField::max_tokens)), *ending.max_tokens}};
}

class History : public EncodedHistory {
 public:
  explicit History(const Target& target) : EncodedHistory(target, false) {}

 private:
  std::unique_ptr<EncodedHistory> copy() const override { return std::make_unique<History>(*this); }

  void add_input(Role role, Parts parts) override {
    parts = joined_to_last_input(std::move(parts));
    next(fmt::format(R"({{"role":"{}")", name_of(target().alternating ? Role::user : role)));
    if (std::ranges::none_of(parts, &Part::is_image)) {
      add_member("content", text_of(parts));
      bytes_ += '}';
      return;
    }
    bytes_ += R"(,"content":[)";
    for (const Part& part : parts) {
      next(part.is_image() ? R"({"type":"image_url","image_url":{"url":)" : R"({"type":"text")");
      part.is_image() ? add_data_url(part) : add_member("text", part.data);
      bytes_ += part.is_image() ? "}}" : "}";
    }
    bytes_ += "]}";
  }

  void write_assistant(const Message& original, std::string_view text, std::span<const ToolCallBlock> calls) override {
    const Passback passback = passback_of(original);
    const Compat& compat = target().compat();
    const bool required = compat.reasoning_on_every_reply == true;
    const bool wanted = required ? original.source.provider == target().route->name : is_own(original);
    const std::string reasoning = wanted ? text_of<ReasoningBlock>(original.content) : "";
    next(R"({"role":"assistant")");
    if (compat.thinking_as_text == true && !reasoning.empty()) {
      add_member("content", fmt::format("<thinking>\n{}\n</thinking>\n\n{}", reasoning, text));
    } else {
      add_member("content", text);
      if (!reasoning.empty() || (required && target().thinking()))
        add_member(passback.plain_reasoning_key ? "reasoning" : "reasoning_content", reasoning);
    }
    if (!passback.reasoning_details.empty()) {
      bytes_ += R"(,"reasoning_details":)";
      add_sealed(JsonArray(passback.reasoning_details.begin(), passback.reasoning_details.end()));
    }
    if (!calls.empty()) bytes_ += R"(,"tool_calls":[)";
    for (size_t position = 0; position < calls.size(); ++position) add_call(calls[position], position, passback);
    bytes_ += calls.empty() ? "}" : "]}";
  }

  void add_call(const ToolCallBlock& call, size_t position, const Passback& passback) {
    next(R"({"type":"function")");
    add_member("id", call.id);
    bytes_ += fmt::format(R"(,"function":{{"name":"{}")", call.name);
    add_member("arguments", call.arguments);
    bytes_ += '}';
    if (const auto extra = passback.call_extras.find(std::to_string(position)); extra != passback.call_extras.end()) {
      bytes_ += R"(,"extra_content":)";
      add_sealed(extra->second);
    } else if (position == 0 && target().compat().signed_calls == true) {
      bytes_.append(R"(,"extra_content":)").append(unsigned_call);
    }
    bytes_ += '}';
  }

  void add_result(const ToolCallBlock& call, Parts parts, bool /*is_error*/) override {
    next(R"({"role":"tool")");
    add_member("tool_call_id", call.id);
    if (target().compat().result_name == true) add_member("name", call.name);
    add_member("content", text_of(parts));
    bytes_ += '}';
  }
};

std::unique_ptr<EncodedHistory> history(const Target& target) { return std::make_unique<History>(target); }

}  // namespace

const Protocol chat_protocol{"/chat/completions", false, head, tail, history, chat_reader};

}  // namespace dsh::providers
