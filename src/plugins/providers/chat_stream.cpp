#include "plugins/providers/chat_stream.h"

namespace dsh::providers {
namespace {

class ChatReader : public StreamReader {
 public:
  using StreamReader::StreamReader;

 private:
  struct Call {
    int block;
    std::optional<int64_t> wire_index;
  };

  void on_frame(const Json& frame) override { on_choice(frame, "delta"); }
  void on_whole(const Json& body) override { on_choice(body, "message"); }
  void on_choice(const Json& frame, std::string_view key);
  void on_delta(const Json& delta);
  void on_call_fragment(const Json& fragment);
  void on_reasoning_detail(const Json& detail);
  size_t call_for(std::optional<int64_t> wire_index, std::string_view id, std::string_view name);

  std::vector<Call> calls_;
};

void ChatReader::on_choice(const Json& frame, std::string_view key) {
  if (const Json& usage = member(frame, "usage"); usage.is_object())
    reply_.set_usage(openai_usage(usage, "prompt", "completion"));
  const JsonArray& choices = array_of(member(frame, "choices"));
  if (member(frame, "object") == "error") fail_with(JsonObject{{"error", frame}});  // As vLLM and SGLang may put it.
  if (choices.empty()) return;
  on_delta(member(choices[0], key));
  if (const std::string_view reason = string_of(member(choices[0], "finish_reason")); !reason.empty())
    finish_reason_ = reason;
}

void ChatReader::on_delta(const Json& delta) {
  std::string_view reasoning = string_of(member(delta, "reasoning_content"));
  if (reasoning.empty()) {
    reasoning = string_of(member(delta, "reasoning"));
    passback_.plain_reasoning_key |= !reasoning.empty();
  }
  reply_.add_reasoning(reasoning);
  reply_.add_text(string_of(member(delta, "content")));
  for (const Json& part : array_of(member(delta, "content"))) reply_.add_text(string_of(member(part, "text")));
  reply_.add_text(string_of(member(delta, "refusal")));
  for (const Json& detail : array_of(member(delta, "reasoning_details"))) on_reasoning_detail(detail);
  for (const Json& fragment : array_of(member(delta, "tool_calls"))) on_call_fragment(fragment);
}

// A text or summary streams in pieces, and its signature, which covers them all, comes last.
void ChatReader::on_reasoning_detail(const Json& detail) {
  keep(to_json_text(detail).size());
  std::vector<Json>& details = passback_.reasoning_details;
  const Json& type = member(detail, "type");
  const bool continues = !details.empty() && (type == "reasoning.text" || type == "reasoning.summary") &&
                         member(details.back(), "type") == type &&
                         string_of(member(details.back(), "signature")).empty() &&
                         member(details.back(), "index") == member(detail, "index");
  if (!continues) {
    details.push_back(detail);
    return;
  }
  for (const auto& [key, value] : detail.get_object()) {
    Json& kept = details.back().get_object()[key];
    if ((key == "text" || key == "summary") && kept.is_string()) {
      kept.get_string().append(string_of(value));
    } else if (kept.is_null() || !string_of(value).empty()) {
      kept = value;
    }
  }
}

// A new id opens a new call, and so does a new index. A fragment with neither joins the latest call.
size_t ChatReader::call_for(std::optional<int64_t> wire_index, std::string_view id, std::string_view name) {
  for (size_t position = calls_.size(); position-- > 0;) {
    const Call& call = calls_[position];
    if (wire_index && call.wire_index && wire_index != call.wire_index) continue;
    const ToolCallBlock& known = call_at(call.block);
    if (!id.empty() && !known.id.empty() && id != known.id) continue;
    // Without ids, a name after whole arguments is all that shows the next call.
    if (id.empty() && known.id.empty() && !name.empty() && !known.name.empty() && parse_json(known.arguments)) break;
    return position;
  }
  calls_.push_back({reply_.open_tool_call(), wire_index});
  return calls_.size() - 1;
}

void ChatReader::on_call_fragment(const Json& fragment) {
  const Json& index = member(fragment, "index");
  const Json& function = member(fragment, "function");
  const std::string_view id = string_of(member(fragment, "id"));
  const std::string_view name = string_of(member(function, "name"));
  const size_t position = call_for(index.is_number() ? std::optional(integer_of(index)) : std::nullopt, id, name);
  reply_.add_to_tool_call(calls_[position].block, id, name, arguments_of(member(function, "arguments")));
  if (const Json& extra = member(fragment, "extra_content"); extra.is_object()) {
    keep(to_json_text(extra).size());
    passback_.call_extras[std::to_string(position)] = extra;
  }
}

}  // namespace

std::unique_ptr<StreamReader> chat_reader(ReplyWriter& reply) { return std::make_unique<ChatReader>(reply); }

}  // namespace dsh::providers
