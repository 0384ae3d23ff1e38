// The common subset of .env files: `NAME=value` lines, with optional `export`, quotes and comments.
#pragma once

#include "base/describe.h"

namespace dsh {

inline constexpr const char* dotenv_name = ".env";

// Lines of any other form are skipped, since the file usually belongs to some other program too.
// It is empty if it cannot be read: the name is often a virtual environment's folder. Blocks.
StringMap<std::string> read_dotenv_file(const std::string& path);

// The variable, such as OPENAI_BASE_URL, with which the file aims the key `name` at a place that we do not use.
std::optional<std::string> other_address_for(const StringMap<std::string>& file, const std::string& name);

}  // namespace dsh
