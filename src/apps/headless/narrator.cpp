#include "apps/headless/narrator.h"

#include "base/text.h"
#include "plugins/agent/retry.h"
#include "plugins/compaction/events.h"
#include "plugins/shell/live_output.h"
#include "plugins/todo/todo.h"
#include "plugins/tools/call_view.h"

namespace dsh {
namespace {

constexpr size_t max_line_bytes = 200;

std::string indented(std::string_view text, std::string_view margin) {
  std::string lines;
  while (!text.empty()) lines.append(margin).append(text::take_line(text)) += '\n';
  return lines;
}

// The user's words are part of a transcript. What the harness adds is only named.
std::string narrate_prompt(const Message& message, Detail detail) {
  const std::string words = text_of(message.content);
  if (message.source.kind == "user" || message.source.kind == "coordinator")
    return detail == Detail::transcript ? indented(words, "> ") + '\n' : "";
  return fmt::format("+ {}\n", text::one_line(words, max_line_bytes));
}

std::string narrate_result(const logged::ToolResult& result, Detail detail) {
  std::string whole;
  for (const ToolResultBlock* block : blocks_of<ToolResultBlock>(result.message.content))
    whole += text_of(block->content);
  if (detail == Detail::transcript) return indented(whole, "  | ");
  if (result.error) return fmt::format("  {}\n", text::one_line(whole, max_line_bytes));
  const std::string_view last_line = std::string_view(whole).substr(whole.rfind('\n') + 1);
  return last_line.starts_with('[') ? fmt::format("  {}\n", text::one_line(last_line, max_line_bytes)) : "";
}

}  // namespace

std::string narrate(const SessionEvent& event, Detail detail) {
  const bool whole = detail == Detail::transcript;
  if (event.replaces) return "";
  if (const auto* prompt = event.as<logged::UserMessage>()) return narrate_prompt(prompt->message, detail);
  if (const auto* list = event.as<logged::TodoWrite>()) return indented(as_checklist(list->todos), "  ");
  if (const auto* summary = event.as<logged::CompactionSummary>())
    return fmt::format("compacted {} messages of about {} tokens\n", summary->shadowed.seqs.size(),
                       summary->shadowed.tokens);
  if (const auto* end = event.as<logged::CompactionEnd>(); end && !end->error.empty())
    return fmt::format("compaction failed: {}\n", end->error);
  if (const auto* reply = event.as<logged::AssistantMessage>()) {
    const bool is_answer = blocks_of<ToolCallBlock>(reply->message.content).empty();
    return whole || !is_answer ? indented(text::trim(text_of(reply->message.content)), "") : "";
  }
  if (const auto* start = event.as<logged::ToolCall>()) {
    std::string subject = subject_of_call(start->call.name, parse_json(start->call.arguments).value_or(nullptr));
    if (subject.empty()) subject = start->call.arguments;
    return fmt::format("* {} {}\n", text::one_line(start->call.name, max_line_bytes),
                       whole ? subject : text::one_line(subject, max_line_bytes));
  }
  if (const auto* output = event.as<logged::ToolOutput>()) return whole ? "" : indented(output->text, "  | ");
  if (const auto* result = event.as<logged::ToolResult>()) return narrate_result(*result, detail);
  if (const auto* retry = event.as<logged::Retry>()) {
    return fmt::format("{}: {}; retry {}{} in {} ms\n", retry->failure.error.code, retry->failure.error.message,
                       retry->retry, retry->max_retries ? fmt::format(" of {}", *retry->max_retries) : "",
                       retry->delay_ms);
  }
  if (const auto* end = event.as<logged::TurnEnd>(); end && whole) {
    return fmt::format("\n-- turn {}: {}{}\n\n", end->turn, name_of(end->reason.kind),
                       end->reason.error ? ": " + end->reason.error->error.message : "");
  }
  return "";
}

}  // namespace dsh
