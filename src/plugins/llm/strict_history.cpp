#include "plugins/llm/strict_history.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace dsh {
namespace {

constexpr size_t max_name_bytes = 64;
constexpr size_t max_portable_id_bytes = 40;  // OpenAI's limit.
constexpr const char* no_answer = "(no answer)";

bool is_illegal(unsigned char letter) { return std::isalnum(letter) == 0 && letter != '-' && letter != '_'; }

std::string legal_name(std::string_view raw) {
  // Cleaned as the log cleans it, so that a resumed session sends the same name.
  std::string name = raw.empty() ? "unnamed" : text::clean(raw).substr(0, max_name_bytes);
  std::ranges::replace_if(name, is_illegal, '_');
  return name;
}

template <class AnyBlock>
Parts parts_of(const std::vector<AnyBlock>& content, const StringMap<Part>& images) {
  Parts parts;
  if (std::string text = text_of(content); !text::trim(text).empty()) parts.push_back({std::move(text)});
  for (const ImageBlock* image : blocks_of<ImageBlock>(content)) parts.push_back(images.at(image->attachment.id));
  return parts;
}

}  // namespace

std::string text_of(const Parts& parts) {
  std::string text;
  for (const Part& part : parts) {
    if (!part.is_image()) text.append(text.empty() ? "" : "\n\n").append(part.data);
  }
  return text;
}

std::string image_placeholder(const Attachment& image, std::string_view why) {
  return fmt::format("[Image {}{}{}x{}, is left out: {}]", image.name, image.name.empty() ? "" : ", ", image.width,
                     image.height, why);
}

std::vector<const Attachment*> images_of(const Message& message) {
  std::vector<const Attachment*> images;
  for (const Block& block : message.content) {
    if (const auto* image = std::get_if<ImageBlock>(&block)) images.push_back(&image->attachment);
    if (const auto* result = std::get_if<ToolResultBlock>(&block)) {
      for (const ImageBlock* image : blocks_of<ImageBlock>(result->content)) images.push_back(&image->attachment);
    }
  }
  return images;
}

ToolCallBlock StrictHistory::mended(const ToolCallBlock& call, bool foreign) {
  ToolCallBlock sent{text::clean(call.id), legal_name(call.name), call.arguments};
  // A model's own ids stay, since some chat templates read them.
  if (foreign && (sent.id.size() > max_portable_id_bytes || std::ranges::any_of(sent.id, is_illegal))) sent.id.clear();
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
  open_calls_.push_back({call.id, {sent.id, sent.name, ""}});
  return sent;
}

void StrictHistory::add_result(const ToolResultBlock& result, const StringMap<Part>& images, StrictWriter& out) {
  Parts parts = parts_of(result.content, images);
  const auto call = std::ranges::find(open_calls_, result.call_id, &OpenCall::logged_id);
  if (call == open_calls_.end()) {
    parts.insert(parts.begin(), {"[Result of an earlier tool call]"});
    held_back_.emplace_back(Role::user, std::move(parts));
    return;
  }
  if (parts.empty() || parts[0].is_image()) parts.insert(parts.begin(), {parts.empty() ? "(no output)" : "(image)"});
  if (const auto first = std::ranges::find_if(parts, &Part::is_image);
      !rules_.images_in_results && first != parts.end()) {
    Parts& shown = held_back_.emplace_back(Role::user, Parts()).second;
    shown.push_back({fmt::format("[From the result of tool call {}]", call->sent.id)});
    std::move(first, parts.end(), std::back_inserter(shown));
    parts.erase(first, parts.end());
  }
  out.add_result(call->sent, std::move(parts), result.is_error);
  open_calls_.erase(call);
}

void StrictHistory::add(const Message& message, const StringMap<Part>& images, bool foreign, StrictWriter& out) {
  if (message.role != Role::assistant) {
    for (const ToolResultBlock* result : blocks_of<ToolResultBlock>(message.content)) add_result(*result, images, out);
    if (Parts parts = parts_of(message.content, images); !parts.empty())
      held_back_.emplace_back(message.role, std::move(parts));
    if (open_calls_.empty()) settle(out);
  } else if (!message.content.empty()) {
    settle(out);
    std::vector<ToolCallBlock> calls;
    for (const ToolCallBlock* call : blocks_of<ToolCallBlock>(message.content)) calls.push_back(mended(*call, foreign));
    after_result_ = !calls.empty();
    const std::string text = text_of(message.content);
    out.add_assistant(message, text::trim(text).empty() && calls.empty() ? no_answer : text, calls);
  }
}

void StrictHistory::settle(StrictWriter& out) {
  for (const OpenCall& call : std::exchange(open_calls_, {})) {
    out.add_result(call.sent, {{"Error: no result was recorded for this call, so its outcome is unknown."}}, true);
  }
  for (auto& [role, parts] : std::exchange(held_back_, {})) {
    if (std::exchange(after_result_, false) && rules_.answer_after_results) out.add_assistant(Message(), no_answer, {});
    out.add_input(role, std::move(parts));
  }
}

}  // namespace dsh
