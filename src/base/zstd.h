// Checksummed zstd frames.
#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace dsh::zstd {

bool starts_with_frame(std::string_view bytes);

std::string compress(std::string_view plain);

// Decodes the frame at the start of `rest`, and on success removes it. Fails with DAMAGED or CUT_SHORT.
Result<std::string> take_frame(std::string_view& rest);

}  // namespace dsh::zstd
