#include "plugins/compaction/checkpoint.h"

#include "base/text.h"
#include "plugins/context/logged_context.h"

namespace dsh::compaction {
namespace {

constexpr std::string_view plugin_name = "compact";
constexpr std::string_view summary_start = "<compacted-summary>\n";
constexpr std::string_view summary_end = "\n</compacted-summary>";
constexpr size_t outline_line_bytes = 200;

std::string abridged(std::string_view text, size_t max_bytes) {
  constexpr std::string_view gap = "\n[...]\n";
  if (text.size() <= max_bytes || max_bytes < 2 * gap.size()) return std::string(text);
  const size_t half = (max_bytes - gap.size()) / 2;
  return fmt::format("{}{}{}", text::head(text, half), gap, text::tail(text, half));
}

std::vector<std::string> words_of_user(Span span) {
  std::vector<std::string> said;
  for (const auto& message : span) {
    if (message->source.kind == "user") said.push_back(text_of(message->content));
    if (const Json* quoted = is_checkpoint(*message) ? message->source.details.if_contains("quoted") : nullptr) {
      for (const Json& each : array_of(*quoted)) said.emplace_back(string_of(each));
    }
  }
  return said;
}

std::vector<std::string> first_and_latest(const std::vector<std::string>& said, size_t max_bytes) {
  constexpr size_t framing_bytes = 48;
  if (said.empty()) return {};
  std::vector<std::string> kept{abridged(said.front(), said.size() == 1 ? max_bytes : max_bytes / 2)};
  size_t bytes = kept.front().size();
  for (size_t index = said.size() - 1; index > 0; --index) {
    std::string next = abridged(said[index], max_bytes / 2);
    bytes += next.size() + framing_bytes;
    if (bytes > max_bytes && kept.size() > 1) break;
    kept.insert(kept.begin() + 1, std::move(next));
  }
  return kept;
}

std::string_view summary_in(std::string_view checkpoint) {
  if (const size_t start = checkpoint.find(summary_start); start != std::string_view::npos)
    checkpoint.remove_prefix(start + summary_start.size());
  return checkpoint.substr(0, checkpoint.find(summary_end));
}

// Calls `line` with a label and the text of each part of the message.
void for_each_part(const Message& message, const std::function<void(std::string_view, std::string_view)>& line) {
  if (is_context_note(message)) return;
  const std::string_view speaker = message.role == Role::assistant ? "assistant"
                                   : message.source.kind == "user" ? "user"
                                                                   : "harness";
  if (const std::string text = text_of(message.content); !text.empty()) line(speaker, text);
  for (const ImageBlock* image : blocks_of<ImageBlock>(message.content)) line("image", image->attachment.name);
  for (const ToolCallBlock* call : blocks_of<ToolCallBlock>(message.content))
    line("call " + call->name, call->arguments);
  for (const ToolResultBlock* result : blocks_of<ToolResultBlock>(message.content))
    line("result", text_of(result->content));
}

}  // namespace

bool is_checkpoint(const Message& message) { return message.source.plugin == plugin_name; }

Message make_checkpoint(Span span, std::string_view summary, size_t max_quoted_bytes, const logged::CompactionId& id) {
  std::string text = fmt::format(
      "The earlier part of this conversation was replaced by these notes, to make room. Carry on from them.\n{}{}{}",
      summary_start, text::replace_all(summary, "</compacted-summary>", "<\\/compacted-summary>"), summary_end);
  const std::vector<std::string> quoted = first_and_latest(words_of_user(span), max_quoted_bytes);
  if (!quoted.empty()) text += "\nThe user's own words from that part, oldest first. Some may be dealt with already.";
  for (const std::string& words : quoted) text.append("\n").append(tagged("quote", "user", words));

  Message message = Message::from_plugin(std::string(plugin_name), "recall", std::move(text));
  for (const auto& [key, value] : JsonObject(to_json(id).as_object())) message.source.details[key] = value;
  message.source.details["quoted"] = to_json(quoted);
  return message;
}

std::string as_plain_text(Span span) {
  std::string out;
  for (const auto& message : span)
    for_each_part(*message, [&](std::string_view label, std::string_view text) {
      out += fmt::format("[{}]\n{}\n\n", label, text);
    });
  return out;
}

std::string outline(Span span, size_t max_bytes) {
  std::string earlier;
  std::string steps;
  for (const auto& message : span) {
    if (is_checkpoint(*message)) {
      earlier = abridged(summary_in(text_of(message->content)), max_bytes / 2) + "\n\n";
      continue;
    }
    for_each_part(*message, [&](std::string_view label, std::string_view text) {
      steps += fmt::format("{}: {}\n", label, text::one_line(text, outline_line_bytes));
    });
  }
  return fmt::format("{}No summary could be made of what came next. These were the last steps, in brief:\n{}", earlier,
                     text::tail(steps, max_bytes / 2));
}

}  // namespace dsh::compaction
