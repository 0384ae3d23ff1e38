// Build tools get caches of their own for each workspace, so that a command cannot poison what the user's builds or
// another project's will run.
#pragma once

#include "plugins/sandbox/sandbox.h"

namespace dsh {

// Under the harness's home.
inline constexpr std::string_view tool_caches_folder = "cache/tools";

std::string tool_cache_for(const std::string& home, const std::string& workspace);

// Points the tools at `cache`, except by the variables in `left_alone`.
void use_tool_cache(Confined& confined, const std::string& cache, const std::vector<std::string>& left_alone);

}  // namespace dsh
