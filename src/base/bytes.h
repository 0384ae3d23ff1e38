// Binary data as text.
#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace dsh {

std::string base64(std::string_view bytes);
// Line breaks are ignored. Fails with INVALID_VALUE.
Result<std::string> from_base64(std::string_view text);
std::string sha256_hex(std::string_view bytes);

}  // namespace dsh
