#include "plugins/llm/strict_history.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace dsh {
namespace {

constexpr size_t max_name_bytes = 64;
constexpr const char* no_answer = "(no answer)";

std::string legal_name(std::string_view raw) {
  // Cleaned as the log cleans it, so that a resumed session sends the same name.
  std::string name = raw.empty() ? "unnamed" : text::clean(raw).substr(0, max_name_bytes);
  std::ranges::replace_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '-'; }, '_');
  return name;
}

}  // namespace

ToolCallBlock StrictHistory::mended(const ToolCallBlock& call) {
  ToolCallBlock sent{text::clean(call.id), legal_name(call.name), call.arguments};
  for (size_t serial = sent_ids_.size(); sent.id.empty() || !sent_ids_.insert(sent.id).second; ++serial) {
    sent.id = fmt::format("call_again_{}", serial);
  }
  if (text::trim(call.arguments).empty()) {
    sent.arguments = "{}";
  } else if (const Result<Json> parsed = parse_json(text::clean(call.arguments)); !parsed || !parsed->is_object()) {
    sent.arguments = to_json_text(Json(JsonObject{{"invalid_arguments", call.arguments}}));
  } else if (call.arguments.contains("\\u")) {
    sent.arguments = to_json_text(*parsed);  // Replaces lone surrogates, which the server's parser may refuse.
  }
  open_calls_.push_back({call.id, sent.id});
  return sent;
}

void StrictHistory::add_result(const ToolResultBlock& result, StrictWriter& out) {
  const std::string text = text_of(result.content);
  const auto call = std::ranges::find(open_calls_, result.call_id, &OpenCall::logged_id);
  if (call == open_calls_.end()) {
    held_back_.emplace_back(Role::user, "[Result of an earlier tool call]\n" + text);
    return;
  }
  out.add_result(call->sent_id, text.empty() ? "(no output)" : text);
  open_calls_.erase(call);
}

void StrictHistory::add(const Message& message, StrictWriter& out) {
  std::string text = text_of(message.content);
  if (message.role != Role::assistant) {
    for (const ToolResultBlock* result : blocks_of<ToolResultBlock>(message.content)) add_result(*result, out);
    if (!text.empty()) held_back_.emplace_back(message.role, std::move(text));
    if (open_calls_.empty()) settle(out);
  } else if (!message.content.empty()) {
    settle(out);
    std::vector<ToolCallBlock> calls;
    for (const ToolCallBlock* call : blocks_of<ToolCallBlock>(message.content)) calls.push_back(mended(*call));
    answer_due_ = !calls.empty();
    out.add_assistant(message, text::trim(text).empty() && calls.empty() ? no_answer : text, calls);
  }
}

void StrictHistory::settle(StrictWriter& out) {
  for (const OpenCall& call : std::exchange(open_calls_, {})) {
    out.add_result(call.sent_id, "Error: no result was recorded for this call, so its outcome is unknown.");
  }
  for (const auto& [role, text] : std::exchange(held_back_, {})) {
    if (std::exchange(answer_due_, true) && alternating_) out.add_assistant(Message(), no_answer, {});
    out.add_text(role, text);
  }
}

}  // namespace dsh
