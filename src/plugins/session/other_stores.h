// A home may hold sessions that the mounted store cannot see, after a change of provider or path.
#pragma once

#include <string>
#include <vector>

#include "base/error.h"

namespace dsh {

// Notes in the home that `location` holds sessions, unless it is the default. Blocks.
Result<> remember_store(const std::string& home, const std::string& location);
// The places, apart from `location`, that have held this home's sessions and are still there. Blocks.
std::vector<std::string> other_stores(const std::string& home, const std::string& location);

}  // namespace dsh
