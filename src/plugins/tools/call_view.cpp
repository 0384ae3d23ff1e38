#include "plugins/tools/call_view.h"

#include <algorithm>

#include "base/os/file.h"
#include "base/os/system.h"
#include "base/text.h"

namespace dsh {
namespace {

constexpr size_t max_title_bytes = 200;

Card card_of(std::string_view tool, const Json& arguments) {
  const std::span<const Card> cards = built_in_cards();
  auto found = std::ranges::find(cards, tool, &Card::tool);
  if (found == cards.end()) {
    const std::string_view command = text::head(string_of(member(arguments, "command")), max_title_bytes);
    found = std::ranges::find(cards, fmt::format("{} {}", tool, command), &Card::tool);
  }
  return found == cards.end() ? Card{.verb = std::string(tool)} : *found;
}

std::string words_of(const Json& value) {
  if (value.is_null()) return "";
  return value.is_string() ? std::string(string_of(value)) : to_json_text(value);
}

// `..` stays, since what it means depends on the links before it.
std::string absolute(const std::string& path, const std::string& cwd) {
  const std::string joined = os::join_path(cwd, os::expand_home(path));
  return joined.contains("..") ? joined : os::normal_path(joined);
}

std::string particulars_of(const Card& card, const JsonObject& arguments, std::string lines) {
  // The last two are in an approval's reason.
  const auto shown =
      std::to_array<std::string_view>({card.subject, card.before, card.after, "sandbox_permissions", "justification"});
  for (const auto& [key, value] : arguments) {
    const std::string_view name = key;
    if (std::ranges::count(shown, name) == 0) lines += fmt::format("\n{}: {}", name, to_json_text(value));
  }
  return text::printable(lines);
}

}  // namespace

std::span<const Card> built_in_cards() {
  static const std::vector<Card> cards{
      {"ask_user_question", CallKind::other, "Ask you"},
      {"bash", CallKind::execute, "", "command"},
      {"edit", CallKind::edit, "Edit", "file_path", true, "old_string", "new_string"},
      {"exit_plan_mode", CallKind::switch_mode, "Review the plan"},
      {"glob", CallKind::search, "Find", "pattern"},
      {"grep", CallKind::search, "Search for", "pattern"},
      {"job_output", CallKind::read, "Read the output of", "job_id"},
      {"pwsh", CallKind::execute, "", "command"},
      {"read", CallKind::read, "Read", "file_path", true},
      {"read_image", CallKind::read, "View", "file_path", true},
      {"session_search", CallKind::search, "Search sessions for", "query"},
      {"skill", CallKind::read, "Load the skill", "name"},
      {"str_replace_editor create", CallKind::edit, "Write", "path", true, "", "file_text"},
      {"str_replace_editor insert", CallKind::edit, "Edit", "path", true},
      {"str_replace_editor str_replace", CallKind::edit, "Edit", "path", true, "old_str", "new_str"},
      {"str_replace_editor view", CallKind::read, "Read", "path", true},
      {"subagent", CallKind::other, "Delegate", "description"},
      {"subagent_fork", CallKind::other, "Delegate", "description"},
      {"terminal_send", CallKind::execute, "Type", "text"},
      {"todo_write", CallKind::think, "Update the to-do list"},
      {"web_fetch", CallKind::fetch, "Fetch", "url"},
      {"web_search", CallKind::fetch, "Search the web for", "queries"},
      {"write", CallKind::edit, "Write", "file_path", true, "", "content"},
  };
  return cards;
}

std::string subject_of_call(std::string_view tool, const Json& arguments) {
  const std::string name = card_of(tool, arguments).subject;
  return name.empty() ? "" : words_of(member(arguments, name));
}

CallView view_of_call(std::string_view tool, const Json& arguments, const std::string& cwd) {
  const Card card = card_of(tool, arguments);
  CallView view{card.kind};
  std::string subject = subject_of_call(tool, arguments);
  if (card.is_file && !subject.empty()) {
    subject = view.file = absolute(subject, cwd);
    if (subject.starts_with(cwd + '/') && !subject.contains("..")) subject.erase(0, cwd.size() + 1);
    if (const int64_t line = integer_of(member(arguments, "offset")); line > 0 && line <= INT32_MAX) view.line = line;
    if (!card.after.empty()) view.change = {view.file, {}, words_of(member(arguments, card.after))};
    if (view.change && !card.before.empty()) view.change->before = words_of(member(arguments, card.before));
  }
  if (card.kind == CallKind::switch_mode) view.plan = string_of(member(arguments, "plan"));

  const std::string heading(text::trim(fmt::format("{} {}", card.verb, subject)));
  view.title = text::one_line(heading.empty() ? tool : heading, max_title_bytes);
  view.particulars = arguments.is_object() ? particulars_of(card, arguments.get_object(), heading + '\n') : view.title;
  return view;
}

std::vector<FileDiff> changes_in(const Json& meta) {
  const Json& diffs = member(meta, "diffs");
  if (!diffs.is_array()) return {};
  return from_json<std::vector<FileDiff>>(diffs).value_or(std::vector<FileDiff>());
}

}  // namespace dsh
