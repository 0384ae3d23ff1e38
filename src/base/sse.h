// Splits a server-sent event stream into the data of its events.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace dsh {

class SseParser {
 public:
  static constexpr size_t max_event_bytes = 32 << 20;

  // The first failure of `on_data` ends parsing and is passed on.
  explicit SseParser(std::function<Result<>(std::string_view)> on_data) : on_data_(std::move(on_data)) {}

  // The stream may be cut anywhere between calls.
  Result<> feed(std::string_view bytes);
  // Delivers a last event that lacks its closing blank line.
  Result<> finish();

 private:
  Result<> accept_line(std::string_view line);

  std::function<Result<>(std::string_view)> on_data_;
  std::string partial_line_;
  std::string data_;
  bool at_start_ = true;
};

}  // namespace dsh
