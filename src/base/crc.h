// A checksum that can be carried on as more bytes arrive.
#pragma once

#include <cstdint>
#include <string_view>

namespace dsh {

// The CRC-32 of the bytes that gave `so_far`, followed by `more`. That of no bytes is 0.
int64_t extend_crc(int64_t so_far, std::string_view more);

}  // namespace dsh
