// Parses a series of JSON documents, such as the frames of a model's stream. Most differ from the one before in a few
// strings and counters, so after two that do, only those are read and the rest of the document is reused.
#pragma once

#include <vector>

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
  // A value that varies.
  struct Hole {
    std::string before;  // The text since the last one.
    Json* value = nullptr;
  };

  bool fill_pattern(std::string_view text);
  void learn_pattern(std::string_view text);

  std::string last_text_;  // Of the last document that was parsed in full.
  Json last_;
  Json pattern_;
  std::vector<Hole> holes_;  // They point into `pattern_`.
  std::string ending_;
};

}  // namespace dsh
