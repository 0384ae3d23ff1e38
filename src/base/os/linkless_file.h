// Reading a file whose path has been judged, where someone else may change that path meanwhile.
#pragma once

#include <string>

#include "base/error.h"

namespace dsh::os {

// The kernel refuses if any part of `path` is a symbolic link. Only a regular file that is as long as it claims to be,
// and at most `max_bytes`, is read. Blocks.
Result<std::string> read_linkless_file(const std::string& path, size_t max_bytes);

}  // namespace dsh::os
