#include "base/json_series.h"

#include <algorithm>
#include <charconv>

namespace dsh {
namespace {

constexpr size_t max_pattern_bytes = 4096;
constexpr size_t max_holes = 4;
constexpr std::string_view marker = "dsh-json-series-hole";

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// Removes and returns the string or run of digits that `text` starts with. Nothing if it starts with neither.
std::string_view take_literal(std::string_view& text) {
  size_t end = 0;
  if (text.starts_with('"')) {
    for (end = 1; end < text.size() && text[end] != '"';) end += text[end] == '\\' ? 2U : 1U;
    if (end++ >= text.size()) return {};
  } else {
    while (end < text.size() && is_digit(text[end])) ++end;
  }
  return std::exchange(text, text.substr(end)).substr(0, end);
}

bool read_literal(std::string_view literal, Json& value) {
  const auto is_plain = [](unsigned char byte) { return byte != '\\' && byte >= ' '; };
  if (literal.starts_with('"') && std::ranges::all_of(literal, is_plain)) {
    (value.is_string() ? value.get_string() : value.emplace_string()) = literal.substr(1, literal.size() - 2);
  } else if (int64_t number = 0;
             !literal.starts_with('0') && std::from_chars(literal.begin(), literal.end(), number).ec == std::errc()) {
    value = number;
  } else if (Result<Json> parsed = parse_json(literal)) {
    value = std::move(*parsed);
  } else {
    return false;
  }
  return true;
}

Json* find_string(Json& value, std::string_view start) {
  if (string_of(value).starts_with(start)) return &value;
  if (JsonArray* items = value.if_array()) {
    for (Json& item : *items) {
      if (Json* found = find_string(item, start)) return found;
    }
  } else if (JsonObject* members = value.if_object()) {
    for (auto& entry : *members) {
      if (Json* found = find_string(entry.value(), start)) return found;
    }
  }
  return nullptr;
}

}  // namespace

Result<const Json*> JsonSeries::parse(std::string_view text) {
  if (fill_pattern(text)) return &pattern_;
  last_ = DSH_TRY(parse_json(text));
  if (text.size() <= max_pattern_bytes) {
    learn_pattern(text);
    last_text_ = text;
  }
  return &last_;
}

bool JsonSeries::fill_pattern(std::string_view text) {
  for (const Hole& hole : holes_) {
    if (!text.starts_with(hole.before)) return false;
    text.remove_prefix(hole.before.size());
    if (!read_literal(take_literal(text), *hole.value)) return false;
  }
  return !holes_.empty() && text == ending_;
}

void JsonSeries::learn_pattern(std::string_view text) {
  std::vector<Hole> holes;
  std::string fixed;
  std::string marked;
  for (std::string_view earlier = last_text_; !text.empty();) {
    const std::string_view literal = take_literal(text);
    if (literal.empty()) {
      if (!earlier.starts_with(text[0])) return;
      fixed += text[0];
      text.remove_prefix(1);
      earlier.remove_prefix(1);
    } else if (literal == take_literal(earlier)) {
      fixed += literal;
    } else {
      if (holes.size() == max_holes) return;
      marked += fmt::format("{}\"{}{}\"", fixed, marker, holes.size());
      holes.push_back({std::exchange(fixed, "")});
    }
  }
  if (holes.empty() || find_string(last_, marker)) return;
  // The parser itself shows where each value lands: nowhere if it is a key, or only a part of a number.
  pattern_ = parse_json(marked + fixed).value_or(nullptr);
  holes_.clear();
  for (size_t index = 0; index < holes.size(); ++index) {
    holes[index].value = find_string(pattern_, fmt::format("{}{}", marker, index));
    if (!holes[index].value) return;
  }
  holes_ = std::move(holes);
  ending_ = std::move(fixed);
}

}  // namespace dsh
