#include "plugins/fs/text_edit.h"

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace dsh {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr int context_lines = 3;
constexpr size_t max_diff_bytes = 64 << 10;

std::string to_lf(std::string_view text) { return text::replace_all(text, "\r\n", "\n"); }

// How many bytes two texts share at the start, and then at the end.
std::pair<size_t, size_t> shared_ends(std::string_view first, std::string_view second) {
  const auto start = static_cast<size_t>(std::ranges::mismatch(first, second).in1 - first.begin());
  first.remove_prefix(start);
  second.remove_prefix(start);
  return {start, std::mismatch(first.rbegin(), first.rend(), second.rbegin(), second.rend()).first - first.rbegin()};
}

// Turns offsets in the LF form of a text into offsets in the text itself. They must be asked for in order.
class RawOffsets {
 public:
  explicit RawOffsets(std::string_view raw) : raw_(raw) {}

  size_t operator()(size_t lf_offset) {
    for (; lf_at_ < lf_offset; ++lf_at_) raw_at_ += raw_.substr(raw_at_).starts_with("\r\n") ? 2U : 1U;
    return raw_at_;
  }

 private:
  std::string_view raw_;
  size_t lf_at_ = 0;
  size_t raw_at_ = 0;
};

// Appends `inserted`, whose nth line ends like the nth line of `raw[start, end)`, or like the line that holds `end`.
void append_with_endings(std::string& out, std::string_view inserted, std::string_view raw, size_t start, size_t end) {
  size_t model = npos;
  for (const char letter : inserted) {
    if (letter == '\n') {
      if (model == npos || model < end)
        model = std::min(raw.find('\n', model == npos ? start : model + 1), raw.rfind('\n'));
      if (model != npos && model > 0 && raw[model - 1] == '\r') out += '\r';
    }
    out += letter;
  }
}

}  // namespace

Result<Edited> replace_text(std::string_view text, std::string_view old_string, std::string_view new_string,
                            bool every_match) {
  const std::string haystack = to_lf(text);
  const std::string from = to_lf(old_string);
  const std::string to = to_lf(new_string);
  if (from.empty()) return fail("INVALID_ARGS", "the text to replace is empty");
  if (from == to) return fail("INVALID_ARGS", "the old and the new text are the same");

  std::vector<size_t> matches;
  // Overlapping matches make a single edit ambiguous too.
  for (size_t at = haystack.find(from); at != npos; at = haystack.find(from, at + (every_match ? from.size() : 1)))
    matches.push_back(at);
  if (matches.empty())
    return fail("FS_EDIT_NOT_FOUND", "the old text is not in the file; it must match exactly, with its indentation");
  if (matches.size() > 1 && !every_match) {
    return fail("FS_AMBIGUOUS_EDIT", "the old text is in the file {} times; include more of its surroundings",
                matches.size());
  }

  const auto [same_start, same_end] = shared_ends(from, to);
  const std::string_view inserted = std::string_view(to).substr(same_start, to.size() - same_start - same_end);
  RawOffsets raw_offset(text);
  Edited edited{"", static_cast<int>(matches.size())};
  size_t copied = 0;
  for (const size_t match : matches) {
    const size_t start = raw_offset(match + same_start);
    const size_t end = raw_offset(match + from.size() - same_end);
    edited.text += text.substr(copied, start - copied);
    append_with_endings(edited.text, inserted, text, start, end);
    copied = end;
  }
  edited.text += text.substr(copied);
  return edited;
}

Result<Edited> insert_lines(std::string_view text, int64_t after, std::string_view lines) {
  std::string_view rest = text;
  for (int64_t count = 0; count < after; ++count) {
    if (rest.empty()) return fail("INVALID_ARGS", "the file has only {} lines, so there is no line {}", count, after);
    text::take_until(rest, '\n');
  }
  std::string inserted = to_lf(lines);
  if (!inserted.ends_with('\n')) inserted += '\n';
  Edited edited{std::string(text.substr(0, text.size() - rest.size()))};
  const size_t at = edited.text.size();
  // A file without a final newline stays so.
  if (at > 0 && !edited.text.ends_with('\n')) std::ranges::rotate(inserted, inserted.end() - 1);
  append_with_endings(edited.text, inserted, text, at, at);
  edited.text += rest;
  return edited;
}

std::string with_endings_of(std::string_view old_text, std::string_view content) {
  const auto lines = static_cast<size_t>(std::ranges::count(old_text, '\n'));
  const bool all_crlf = lines > 0 && old_text.size() - to_lf(old_text).size() == lines;
  return all_crlf && !content.contains('\r') ? text::replace_all(content, "\n", "\r\n") : std::string(content);
}

Json diff_meta(std::string_view path, std::string_view before, std::string_view after) {
  auto [start, end] = shared_ends(before, after);
  for (int lines = 0; start > 0 && (before[start - 1] != '\n' || ++lines <= context_lines);) --start;
  for (int lines = 0; end > 0 && lines <= context_lines; --end) lines += before[before.size() - end] == '\n' ? 1 : 0;
  const int64_t line = std::ranges::count(before.substr(0, start), '\n') + 1;
  before = before.substr(start, before.size() - start - end);
  after = after.substr(start, after.size() - start - end);
  if (before.size() + after.size() > max_diff_bytes) return nullptr;
  JsonArray diffs;
  diffs.emplace_back(JsonObject{{"path", path}, {"line", line}, {"oldText", before}, {"newText", after}});
  return JsonObject{{"diffs", std::move(diffs)}};
}

}  // namespace dsh
