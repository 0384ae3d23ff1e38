#include "base/text.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <bit>
#include <boost/algorithm/string/replace.hpp>
#include <cstring>
#include <numeric>
#include <utility>

namespace dsh::text {
namespace {

constexpr std::string_view replacement = "\uFFFD";

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

// The length of the longest start of `bytes` that is valid UTF-8 and made of allowed characters.
size_t allowed_prefix(std::string_view bytes, auto allowed) {
  size_t at = 0;
  while (at < bytes.size()) {
    utf8proc_int32_t point = static_cast<unsigned char>(bytes[at]);
    const utf8proc_ssize_t length = point < 0x80
                                        ? 1
                                        : utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(&bytes[at]),
                                                           static_cast<utf8proc_ssize_t>(bytes.size() - at), &point);
    if (length < 0 || !allowed(point)) break;
    at += static_cast<size_t>(length);
  }
  return at;
}

std::string replace_unless(std::string_view bytes, auto allowed) {
  std::string out;
  out.reserve(bytes.size());
  while (true) {
    const size_t good = allowed_prefix(bytes, allowed);
    out += bytes.substr(0, good);
    if (good == bytes.size()) return out;
    out += replacement;
    bytes.remove_prefix(good);
    const std::string_view refused = first_characters(bytes, 1);
    bytes.remove_prefix(is_clean(refused) ? refused.size() : 1);
  }
}

constexpr auto not_nul = [](int point) { return point != 0; };

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t best = std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter == to[i - 1] ? 0 : 1)});
      diagonal = std::exchange(row[i], best);
    }
  }
  return row.back();
}

}  // namespace

bool is_clean(std::string_view bytes) {
  // Eight bytes at a time while they are ASCII: subtracting one sets the high bit of a NUL.
  for (uint64_t word = 0; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    if (((word | (word - 0x0101010101010101)) & 0x8080808080808080) != 0) break;
  }
  return allowed_prefix(bytes, not_nul) == bytes.size();
}

std::string clean(std::string_view bytes) {
  return is_clean(bytes) ? std::string(bytes) : replace_unless(bytes, not_nul);
}

std::string printable(std::string_view bytes) {
  return replace_unless(replace_all(bytes, "\r\n", "\n"), [](int point) {
    return (point >= ' ' && point < 0x7F) || point > 0x9F || point == '\n' || point == '\t';
  });
}

std::string one_line(std::string_view bytes, size_t max_bytes) {
  std::string_view rest = trim(bytes);
  const size_t whole = rest.size();
  const std::string_view shown = head(take_line(rest), max_bytes);
  return printable(shown) + (shown.size() < whole ? "…" : "");
}

std::string_view head(std::string_view text, size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  size_t end = max_bytes;
  while (end > 0 && max_bytes - end < 3 && is_continuation(text[end])) --end;
  return text.substr(0, end);
}

std::string_view tail(std::string_view text, size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  text.remove_prefix(text.size() - max_bytes);
  for (int skipped = 0; skipped < 3 && !text.empty() && is_continuation(text[0]); ++skipped) text.remove_prefix(1);
  return text;
}

std::string_view first_characters(std::string_view text, size_t count) {
  if (text.size() <= count) return text;
  text = head(text, 4 * count);
  for (size_t at = 0; at < text.size(); ++at) {
    if (!is_continuation(text[at]) && count-- == 0) return text.substr(0, at);
  }
  return text;
}

std::string_view whole_characters(std::string_view text) {
  for (size_t length = 1; length <= std::min<size_t>(3, text.size()); ++length) {
    const char byte = text[text.size() - length];
    if (is_continuation(byte)) continue;
    if (std::cmp_greater(std::countl_one(static_cast<unsigned char>(byte)), length)) text.remove_suffix(length);
    break;
  }
  return text;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blank = " \t\r\n";
  const size_t first = text.find_first_not_of(blank);
  return first == std::string_view::npos ? std::string_view()
                                         : text.substr(first, text.find_last_not_of(blank) - first + 1);
}

std::string_view without_bom(std::string_view text) {
  return text.starts_with(utf8_bom) ? text.substr(utf8_bom.size()) : text;
}

std::string lower_ascii(std::string_view text) {
  std::string out(text);
  for (char& letter : out) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return out;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  return boost::algorithm::replace_all_copy(std::string(text), from, to);
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string out;
  for (const std::string& part : parts) {
    if (&part != parts.data()) out += separator;
    out += part;
  }
  return out;
}

std::string_view take_until(std::string_view& rest, char separator) {
  const std::string_view taken = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
  return taken;
}

std::string_view take_line(std::string_view& rest) {
  std::string_view line = take_until(rest, '\n');
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

std::string suggestion(std::string_view name, std::span<const std::string_view> known) {
  const std::string wanted = lower_ascii(head(name, 100));
  std::string_view nearest;
  size_t least = std::max<size_t>(2, wanted.size() / 3) + 1;
  for (const std::string_view candidate : known) {
    const size_t distance = edit_distance(wanted, lower_ascii(candidate));
    if (distance < least) std::tie(nearest, least) = std::pair(candidate, distance);
  }
  return nearest.empty() ? "" : fmt::format(" (did you mean \"{}\"?)", nearest);
}

}  // namespace dsh::text
