// RFC 3339 times, such as `2027-01-02T13:55:00+08:00`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace dsh {

// Epoch ms. Nothing unless the text is a whole date, time and zone.
std::optional<int64_t> parse_timestamp(const std::string& text);
// In UTC, to the millisecond.
std::string format_timestamp(int64_t epoch_ms);

}  // namespace dsh
