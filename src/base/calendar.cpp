#include "base/calendar.h"

#include <absl/time/time.h>

namespace dsh {
namespace {

Result<absl::TimeZone> zone_named(const std::string& name) {
  absl::TimeZone zone;
  if (name.empty()) return absl::LocalTimeZone();
  // The library would open a path too, and the name may come from a model.
  if (name.starts_with('/') || name.find_first_of(".:") != std::string::npos || !absl::LoadTimeZone(name, &zone))
    return fail("INVALID_TIME", "there is no time zone \"{}\"; give a name such as Europe/Berlin", name);
  return zone;
}

}  // namespace

Result<std::string> format_time(const std::string& format, int64_t epoch_ms, const std::string& zone) {
  return absl::FormatTime(format, absl::FromUnixMillis(epoch_ms), DSH_TRY(zone_named(zone)));
}

Result<int64_t> parse_time(const std::string& format, const std::string& text, const std::string& zone) {
  absl::Time time;
  std::string problem;
  if (!absl::ParseTime(format, text, DSH_TRY(zone_named(zone)), &time, &problem))
    return fail("INVALID_TIME", "\"{}\" is not a valid time: {}", text, problem);
  return absl::ToUnixMillis(time);
}

}  // namespace dsh
