#include "base/json.h"

#include <array>
#include <boost/json/parser.hpp>
#include <boost/json/serializer.hpp>
#include <charconv>

#include "base/text.h"

namespace dsh {
namespace json = boost::json;
namespace {

constexpr size_t max_read_depth = 128;
// Lower, so that whatever was read can be written inside an envelope and read again.
constexpr int max_written_depth = 100;

json::parse_options lenient() {
  json::parse_options options;
  options.max_depth = max_read_depth;
  options.allow_invalid_utf8 = true;
  return options;
}

// The code unit of a \uXXXX escape at the start of `text`, or 0.
unsigned escaped_unit(std::string_view text) {
  unsigned unit = 0;
  if (text.size() >= 6 && text.starts_with("\\u")) std::from_chars(&text[2], &text[5] + 1, unit, 16);
  return unit;
}

std::string without_lone_surrogates(std::string_view text) {
  constexpr unsigned half_mask = 0xFC00, high_half = 0xD800, low_half = 0xDC00;
  std::string out(text);
  for (size_t at = text.find('\\'); at < text.size(); at = text.find('\\', at + 2)) {
    const unsigned half = escaped_unit(text.substr(at)) & half_mask;
    if (half == high_half && (escaped_unit(text.substr(at + 6)) & half_mask) == low_half) {
      at += 6;
    } else if (half == high_half || half == low_half) {
      out.replace(at, 6, "\\ufffd");
    }
  }
  return out;
}

void drain(json::serializer& serializer, std::string& out) {
  std::array<char, 4096> buffer;
  while (!serializer.done()) out += std::string_view(serializer.read(buffer.data(), buffer.size()));
}

void write_nested(const Json& value, std::string& out, int depth) {
  if (depth >= max_written_depth && value.is_structured()) {
    out += "null";
  } else if (value.is_double()) {
    out += fmt::format("{}", value.get_double());  // The serializer would write 0.7 as 7E-1.
  } else if (value.is_string()) {
    write_json_string(value.get_string(), out);
  } else if (value.is_array()) {
    out += '[';
    for (const Json& item : value.get_array()) {
      if (out.back() != '[') out += ',';
      write_nested(item, out, depth + 1);
    }
    out += ']';
  } else if (value.is_object()) {
    out += '{';
    for (const auto& [key, item] : value.get_object()) {
      if (out.back() != '{') out += ',';
      write_json_string(key, out);
      out += ':';
      write_nested(item, out, depth + 1);
    }
    out += '}';
  } else {
    json::serializer serializer;
    serializer.reset(&value);
    drain(serializer, out);
  }
}

}  // namespace

Result<Json> parse_json(std::string_view text) {
  std::array<unsigned char, 2048> stack;
  json::parser parser({}, lenient(), stack.data(), stack.size());
  json::error_code error;
  parser.write(text, error);
  if (error) {
    parser.reset();
    const size_t offset = parser.write(without_lone_surrogates(text), error);
    if (error) return fail("INVALID_JSON", "invalid JSON at byte {}: {}", offset, error.message());
  }
  return parser.release();
}

void write_json_string(std::string_view text, std::string& out) {
  if (!text::is_clean(text)) {
    write_json_string(text::clean(text), out);
    return;
  }
  json::serializer serializer;
  serializer.reset(json::string_view(text));
  drain(serializer, out);
}

void write_json_number(int64_t number, std::string& out) {
  std::array<char, 24> digits;
  out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

void write_json_value(const Json& value, std::string& out) { write_nested(value, out, 0); }

const Json& member(const Json& object, std::string_view key) {
  static const Json null;
  if (const JsonObject* members = object.if_object()) {
    for (const auto& entry : *members) {
      if (std::string_view(entry.key()) == key) return entry.value();
    }
  }
  return null;
}

std::string_view string_of(const Json& value) { return value.is_string() ? std::string_view(value.get_string()) : ""; }

int64_t integer_of(const Json& value) {
  json::error_code error;
  const auto number = value.to_number<int64_t>(error);
  return error ? 0 : number;
}

const JsonArray& array_of(const Json& value) {
  static const JsonArray empty;
  return value.is_array() ? value.get_array() : empty;
}

void merge_json(Json& base, const Json& overlay) {
  if (!base.is_object() || !overlay.is_object()) {
    base = overlay;
    return;
  }
  for (const auto& [key, value] : overlay.get_object()) merge_json(base.get_object()[key], value);
}

}  // namespace dsh
