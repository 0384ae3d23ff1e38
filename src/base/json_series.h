// Parses a series of JSON documents, such as the frames of a model's stream. Most differ from the one before in a
// single string, so after two that do, only that string is read and the rest of the document is reused.
#pragma once

#include "base/json.h"

namespace dsh {

class JsonSeries {
 public:
  JsonSeries() = default;
  JsonSeries(const JsonSeries&) = delete;
  JsonSeries& operator=(const JsonSeries&) = delete;

  // Gives what `parse_json` would. The result lasts until the next call.
  Result<const Json*> parse(std::string_view text);

 private:
  bool fill_pattern(std::string_view text);
  void learn_pattern(std::string_view text);

  std::string last_text_;  // Of the last document that was parsed in full.
  Json last_;
  // The pattern: the text around the string that varies, and the document with that string as `hole_`.
  std::string before_;
  std::string after_;
  Json pattern_;
  Json* hole_ = nullptr;
};

}  // namespace dsh
