// The lines in which two texts differ.
#pragma once

#include <string>
#include <string_view>

namespace dsh {

// The hunks of a unified diff, with three lines of context and without the names of the files.
std::string unified_hunks(std::string_view before, std::string_view after);

}  // namespace dsh
