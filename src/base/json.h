// JSON text in and out. Output is always valid UTF-8, whatever bytes the strings held.
#pragma once

#include <boost/json/value.hpp>
#include <string>
#include <string_view>

#include "base/error.h"

namespace dsh {

using Json = boost::json::value;
using JsonObject = boost::json::object;
using JsonArray = boost::json::array;

// Accepts invalid UTF-8, and reads a lone surrogate escape as U+FFFD: models send both. Fails with INVALID_JSON.
Result<Json> parse_json(std::string_view text);

void write_json_string(std::string_view text, std::string& out);
void write_json_number(int64_t number, std::string& out);
void write_json_value(const Json& value, std::string& out);

// Lenient look-ups for foreign documents: whatever is missing or of another type reads as null, empty or zero.
const Json& member(const Json& object, std::string_view key);
std::string_view string_of(const Json& value);
int64_t integer_of(const Json& value);
const JsonArray& array_of(const Json& value);

// Objects merge key by key; anything else is replaced.
void merge_json(Json& base, const Json& overlay);

}  // namespace dsh
