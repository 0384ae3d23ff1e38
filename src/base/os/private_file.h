// Whole files of the harness's own.
#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace dsh::os {

// Creates or replaces a file for its owner alone, with its folders. It is never seen in part, and is synced. Blocks.
Result<> publish_private_file(const std::string& path, std::string_view bytes);
// Lets its owner, alone, run it too.
Result<> make_private_program(const std::string& path);

}  // namespace dsh::os
