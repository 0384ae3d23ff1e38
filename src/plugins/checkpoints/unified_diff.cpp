#include "plugins/checkpoints/unified_diff.h"

#include <fmt/core.h>

#include <algorithm>
#include <dtl/dtl.hpp>
#include <span>

namespace dsh {
namespace {

constexpr ptrdiff_t context_lines = 3;

struct Line {
  char sign;
  std::string_view text;
};

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (; !text.empty(); text.remove_prefix(lines.back().size()))
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size()) + 1));
  return lines;
}

std::vector<Line> edit_script(std::string_view before, std::string_view after) {
  dtl::Diff<std::string_view> diff(lines_of(before), lines_of(after), true);
  diff.compose();
  std::vector<Line> script;
  for (const auto& [text, edit] : diff.getSes().getSequence()) {
    const char changed = edit.type == dtl::SES_ADD ? '+' : '-';
    script.push_back({edit.type == dtl::SES_COMMON ? ' ' : changed, text});
  }
  return script;
}

// How many lines one side has: all but those that only the other has.
ptrdiff_t count_without(std::span<const Line> lines, char sign) {
  return std::ssize(lines) - std::ranges::count(lines, sign, &Line::sign);
}

}  // namespace

std::string unified_hunks(std::string_view before, std::string_view after) {
  const std::vector<Line> script = edit_script(before, after);
  const auto next_change = [&](auto from) {
    return std::find_if(from, script.end(), [](const Line& line) { return line.sign != ' '; });
  };
  std::string out;
  ptrdiff_t old_line = 0;
  ptrdiff_t new_line = 0;
  for (auto done = script.begin(), change = next_change(done); change != script.end();) {
    const auto start = change - std::min(context_lines, change - done);
    auto last = change;
    while ((change = next_change(last + 1)) != script.end() && change - last <= 2 * context_lines + 1) last = change;
    const std::span hunk(start, last + std::min(context_lines + 1, script.end() - last));
    const auto range = [&](ptrdiff_t& line, char other_sign) {
      const ptrdiff_t count = count_without(hunk, other_sign);
      line += start - done + count;
      return fmt::format("{},{}", line - count + (count > 0 ? 1 : 0), count);
    };
    out += fmt::format("@@ -{} +{} @@\n", range(old_line, '+'), range(new_line, '-'));
    for (const auto& [sign, text] : hunk)
      out += fmt::format("{}{}{}", sign, text, text.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
    done = start + std::ssize(hunk);
  }
  return out;
}

}  // namespace dsh
