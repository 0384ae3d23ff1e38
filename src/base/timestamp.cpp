#include "base/timestamp.h"

#include <fmt/core.h>

#include <array>
#include <cctype>
#include <ctime>

namespace dsh {

std::optional<int64_t> parse_timestamp(const std::string& text) {
  tm parts{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (!rest) return {};
  int64_t millis = 0;
  if (*rest == '.') {
    for (int64_t place = 100; std::isdigit(static_cast<unsigned char>(*++rest)) != 0; place /= 10)
      millis += (*rest - '0') * place;
  }
  if (strptime(rest, "%z", &parts) != text.c_str() + text.size()) return {};
  const tm given = parts;
  const int64_t seconds = timegm(&parts);
  if (parts.tm_mday != given.tm_mday) return {};  // Such as 30 February.
  return (seconds - given.tm_gmtoff) * 1000 + millis;
}

std::string format_timestamp(int64_t epoch_ms) {
  const time_t seconds = epoch_ms / 1000;
  tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 32> text{};
  return fmt::format("{}.{:03}Z", std::string_view(text.data(), strftime(text.data(), text.size(), "%FT%T", &parts)),
                     epoch_ms % 1000);
}

}  // namespace dsh
