#include "base/json_series.h"

#include <algorithm>

namespace dsh {
namespace {

constexpr size_t max_pattern_bytes = 4096;
constexpr std::string_view marker = "dsh-json-series-hole";

// The string literal of valid JSON `text` whose inside or closing quote is at `offset`. Empty if there is none.
std::string_view literal_at(std::string_view text, size_t offset) {
  for (size_t open = text.find('"'); open < offset;) {
    size_t close = open + 1;
    while (text[close] != '"') close += text[close] == '\\' ? 2U : 1U;
    if (offset <= close) return text.substr(open, close + 1 - open);
    open = text.find('"', close + 1);
  }
  return {};
}

Json* find_marker(Json& value) {
  if (string_of(value) == marker) return &value;
  if (JsonArray* items = value.if_array()) {
    for (Json& item : *items) {
      if (Json* found = find_marker(item)) return found;
    }
  } else if (JsonObject* members = value.if_object()) {
    for (auto& entry : *members) {
      if (Json* found = find_marker(entry.value())) return found;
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
  if (!hole_ || text.size() < before_.size() + after_.size() + 2 || !text.starts_with(before_) ||
      !text.ends_with(after_))
    return false;
  const std::string_view literal = text.substr(before_.size(), text.size() - before_.size() - after_.size());
  if (!literal.starts_with('"') || !literal.ends_with('"')) return false;
  const std::string_view inside = literal.substr(1, literal.size() - 2);
  if (std::ranges::none_of(inside, [](unsigned char byte) { return byte == '"' || byte == '\\' || byte < ' '; })) {
    hole_->get_string() = inside;
    return true;
  }
  Result<Json> unescaped = parse_json(literal);
  if (unescaped) *hole_ = std::move(*unescaped);
  return unescaped.has_value();
}

void JsonSeries::learn_pattern(std::string_view text) {
  const auto first_difference = static_cast<size_t>(std::ranges::mismatch(text, last_text_).in1 - text.begin());
  const std::string_view literal = literal_at(text, first_difference);
  if (literal.empty() || find_marker(last_)) return;
  const std::string_view after(literal.end(), text.end());
  if (!last_text_.ends_with(after)) return;
  before_.assign(text.begin(), literal.begin());
  after_ = after;
  // The parser itself shows where the string lands. If it is a key, nowhere.
  pattern_ = parse_json(fmt::format("{}\"{}\"{}", before_, marker, after_)).value_or(nullptr);
  hole_ = find_marker(pattern_);
}

}  // namespace dsh
