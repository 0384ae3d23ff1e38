// Between milliseconds since 1970 and the time on a wall clock. A zone is an IANA name, or empty for the system's.
#pragma once

#include "base/error.h"

namespace dsh {

// `format` is strftime's, and `%Ez` is the offset with a colon. Fails with INVALID_TIME for an unknown zone.
Result<std::string> format_time(const std::string& format, int64_t epoch_ms, const std::string& zone);
// An offset in `text` wins over `zone`. Fails with INVALID_TIME.
Result<int64_t> parse_time(const std::string& format, const std::string& text, const std::string& zone);

}  // namespace dsh
