// What a person types for a rewind, and reads of one.
#include <charconv>

#include "base/text.h"
#include "plugins/checkpoints/rewind.h"

namespace dsh {
namespace {

constexpr size_t max_shown_files = 200;
constexpr size_t max_shown_gaps = 20;

std::string line_of(const ChangedFile& file) { return fmt::format("  {:<6}  {}\n", name_of(file.action), file.path); }
std::string line_of(const checkpoint::Remark& remark) { return fmt::format("  {} ({})\n", remark.path, remark.reason); }

template <class Item>
std::string section(std::string_view title, const std::vector<Item>& items, size_t most) {
  if (items.empty()) return "";
  std::string out = fmt::format("\n{}:\n", title);
  for (const Item& item : std::span(items).first(std::min(most, items.size()))) out += line_of(item);
  return items.size() > most ? fmt::format("{}  and {} more\n", out, items.size() - most) : out;
}

std::string paragraphs(const std::vector<std::string>& sentences) {
  return sentences.empty() ? "" : fmt::format("\n{}\n", text::join(sentences, "\n"));
}

}  // namespace

Result<int> parse_turn(std::string_view word) {
  int turn = 0;
  if (std::from_chars(word.begin(), word.end(), turn).ptr == word.end() && turn > 0) return turn;
  return fail("USAGE", "\"{}\" is not the number of a turn; the first is 1", text::one_line(word, 40));
}

Result<RewindRequest> RewindWords::request() const {
  if ((undo || list) && (turn || files || conversation || (list && (undo || yes))))
    return fail("USAGE", "--list goes alone, and --undo only with --yes");
  RewindRequest request{.undo = undo};
  if (turn) request.turn = DSH_TRY(parse_turn(*turn));
  if (files != conversation) request.restore = files ? RewindPart::files : RewindPart::conversation;
  return request;
}

std::string TurnSummary::line() const {
  return fmt::format("{:>4}  {:<12}  {}\n", turn, changes ? fmt::format("{} changed", *changes) : "not known", prompt);
}

std::string RewindReport::text() const {
  std::string out = applied ? "Rewound" : "This would rewind";
  if (undo) out = applied ? "Undid the rewind" : "This would undo the rewind";
  out += fmt::format(" to before turn {}{}{}\n", turn, prompt.empty() ? "." : ": ", prompt);
  out += files.empty() ? "\nNo file changes.\n" : section("Files", files, max_shown_files);
  out += section("Conflicts, kept as they are", conflicts, max_shown_files);
  out += section("Not covered, left as they are", not_covered, max_shown_gaps);

  std::vector<std::string> notes = warnings;
  if (!undo)
    notes.emplace_back("Nothing outside the workspace is taken back, nor commits, nor what commands did elsewhere.");
  if (conversation && !applied) {
    notes.emplace_back(undo ? "The conversation would go on in the session that was rewound."
                            : "The conversation would go on in a copy of the session that ends before that turn.");
  }
  return out + paragraphs(notes) + (applied ? "\n" + outcome() : "");
}

std::string RewindReport::outcome() const {
  std::string out = fmt::format("Restored {} {}.", files.size(), files.size() == 1 ? "path" : "paths");
  if (conversation) out += fmt::format(" The conversation goes on in session {}.", session_id);
  return out + '\n' + section("Failed", failed, max_shown_files);
}

std::string SessionDiff::text() const {
  std::string out;
  for (const auto& [path, action, patch] : files) {
    out += fmt::format("--- {}\n+++ {}\n{}", action == FileAction::create ? "/dev/null" : "a/" + path,
                       action == FileAction::remove ? "/dev/null" : "b/" + path, patch);
  }
  if (files.empty()) out = "No file that is covered has changed.\n";
  return out + section("Changed, but not covered", not_covered, max_shown_gaps) + paragraphs(warnings);
}

}  // namespace dsh
