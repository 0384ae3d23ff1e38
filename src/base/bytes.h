// Binary data as text.
#pragma once

#include <string>
#include <string_view>

namespace dsh {

std::string base64(std::string_view bytes);
std::string sha256_hex(std::string_view bytes);

}  // namespace dsh
