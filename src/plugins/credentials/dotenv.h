// The common subset of .env files: `NAME=value` lines, with optional `export`, quotes and comments.
#pragma once

#include "base/describe.h"

namespace dsh {

// Lines of any other form are skipped, since the file usually belongs to some other program too.
StringMap<std::string> parse_dotenv(std::string_view text);

}  // namespace dsh
