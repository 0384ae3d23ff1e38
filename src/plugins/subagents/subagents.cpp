#include "plugins/subagents/subagents.h"

#include "base/os/system.h"
#include "base/text.h"

namespace dsh {

std::string ChildResult::render() const {
  std::vector<std::string> parts;
  if (record.error) {
    const Error& error = record.error->error;
    parts.push_back(fmt::format("The subagent \"{}\" failed with {}: {}", record.label, error.code, error.message));
  } else if (record.status != ChildStatus::completed) {
    parts.push_back(fmt::format("The subagent \"{}\" was interrupted.", record.label));
  }
  if (!changes.empty()) parts.push_back(changes);
  if (record.status != ChildStatus::completed) {
    if (!text.empty()) parts.push_back("What it had said:\n" + text);
  } else {
    parts.insert(parts.begin(), output ? to_json_text(*output) : text.empty() ? "(It gave no answer in words.)" : text);
  }
  return text::join(parts, "\n\n");
}

Result<> ChildResult::check() const {
  if (record.status == ChildStatus::completed) return {};
  const bool continuable = record.mode == ChildMode::continuable;
  return fail(record.error ? record.error->error.code : "SUBAGENT_INTERRUPTED", "{}{}", render(),
              continuable ? fmt::format("\n\n[send_message to {} continues it.]", record.id) : "");
}

Message from_coordinator(std::string text) {
  return {os::random_uuid(), Role::user, {TextBlock{std::move(text)}}, {.kind = "coordinator"}};
}

}  // namespace dsh
