#include "plugins/deepseek/chat_request.h"

#include "plugins/deepseek/passback.h"

namespace dsh::chat {

std::string encode_head(const RequestHeader& header, Effort effort) {
  const CallConfig& config = header.config;
  JsonObject options{{"model", config.model},
                     {"stream", true},
                     {"stream_options", {{"include_usage", true}}},
                     {"thinking", {{"type", effort == Effort::off ? "disabled" : "enabled"}}}};
  if (effort != Effort::off) options["reasoning_effort"] = name_of(effort);
  if (config.temperature) options["temperature"] = *config.temperature;
  if (!config.stop.empty()) options["stop"] = to_json(config.stop);

  std::string head = to_json_text(Json(std::move(options)));
  head.pop_back();
  if (header.tools) {
    head += R"(,"tools":[)";
    for (const ToolSchema& tool : *header.tools) {
      head +=
          fmt::format(R"({}{{"type":"function","function":{}}})", head.ends_with('[') ? "" : ",", to_json_text(tool));
    }
    head += ']';
  }
  head += R"(,"messages":[)";
  if (!header.system.empty()) head += fmt::format(R"({{"role":"system","content":{}}})", to_json_text(header.system));
  return head;
}

std::string encode_tail(int64_t max_tokens) { return fmt::format(R"(],"max_tokens":{}}})", max_tokens); }

std::string_view EncodedHistory::update(const Transcript& transcript) {
  for (; encoded_count_ < transcript.messages.size(); ++encoded_count_)
    strict_.add(*transcript.messages[encoded_count_], *this);
  strict_.settle(*this);
  return bytes_;
}

void EncodedHistory::add_member(std::string_view key, std::string_view text) {
  bytes_.append(",\"").append(key).append("\":");
  write_json_string(text, bytes_);
}

void EncodedHistory::add_text(Role role, std::string_view text) {
  bytes_.append(R"(,{"role":")").append(name_of(role)) += '"';
  add_member("content", text);
  bytes_ += '}';
}

void EncodedHistory::add_assistant(const Message& original, std::string_view text,
                                   std::span<const ToolCallBlock> calls) {
  Passback passback;
  if (original.source.provider == dialect_.provider && original.source.replay_state.is_object()) {
    passback = from_json<Passback>(original.source.replay_state).value_or(Passback());
  }
  bytes_ += R"(,{"role":"assistant")";
  add_member("content", text);
  // While thinking, DeepSeek refuses a request in which any earlier reply lacks the field.
  if (const std::string reasoning = text_of<ReasoningBlock>(original.content);
      dialect_.thinking || !reasoning.empty()) {
    add_member(passback.plain_reasoning_key ? "reasoning" : "reasoning_content", reasoning);
  }
  if (!passback.reasoning_details.empty())
    bytes_ += R"(,"reasoning_details":)" + to_json_text(passback.reasoning_details);
  for (size_t position = 0; position < calls.size(); ++position) {
    bytes_ += position == 0 ? R"(,"tool_calls":[)" : ",";
    bytes_ += R"({"type":"function")";
    add_member("id", calls[position].id);
    bytes_ += fmt::format(R"(,"function":{{"name":"{}")", calls[position].name);
    add_member("arguments", calls[position].arguments);
    bytes_ += '}';
    if (const auto extra = passback.call_extras.find(std::to_string(position)); extra != passback.call_extras.end()) {
      bytes_ += R"(,"extra_content":)" + to_json_text(extra->second);
    }
    bytes_ += '}';
  }
  bytes_ += calls.empty() ? "}" : "]}";
}

void EncodedHistory::add_result(std::string_view call_id, std::string_view text) {
  bytes_ += R"(,{"role":"tool")";
  add_member("tool_call_id", call_id);
  add_member("content", text);
  bytes_ += '}';
}

}  // namespace dsh::chat
