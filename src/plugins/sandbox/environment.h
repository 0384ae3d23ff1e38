// The environment of the processes that run model-written or outside code.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace dsh {

class Context;

// This process's variables, without those that look like secrets or steer the harness, unless named in `keep`.
std::vector<std::string> scrubbed_environment(const Context& ctx, std::span<const std::string> keep = {});

}  // namespace dsh
