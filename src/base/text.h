// Operations on UTF-8 text. All accept invalid input.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dsh::text {

inline constexpr std::string_view utf8_bom = "\xEF\xBB\xBF";

// True for valid UTF-8 without NUL.
bool is_clean(std::string_view bytes);
// Replaces invalid UTF-8 and NUL with U+FFFD.
std::string clean(std::string_view bytes);
// As `clean`, and replaces the control characters that a terminal would obey, except newline and tab.
std::string printable(std::string_view bytes);
// The first line, printable, cut to `max_bytes` with an ellipsis.
std::string one_line(std::string_view bytes, size_t max_bytes);

// At most `max_bytes` from the start or end, cut between characters.
std::string_view head(std::string_view text, size_t max_bytes);
std::string_view tail(std::string_view text, size_t max_bytes);
std::string_view first_characters(std::string_view text, size_t count);
// Without a last character whose remaining bytes may still arrive.
std::string_view whole_characters(std::string_view text);

std::string_view trim(std::string_view text);
std::string_view without_bom(std::string_view text);
std::string lower_ascii(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
std::string join(std::span<const std::string> parts, std::string_view separator);

// Removes and returns the text before the first `separator`, which is dropped; all of it if there is none.
std::string_view take_until(std::string_view& rest, char separator);
// As `take_until` for a line that ends in LF or CRLF.
std::string_view take_line(std::string_view& rest);

// ` (did you mean "x"?)` if one of `known` is close to `name`, else nothing.
std::string suggestion(std::string_view name, std::span<const std::string_view> known);

}  // namespace dsh::text
