// How every tool reads a path that the model gives.
#pragma once

#include "plugins/tools/tool.h"

namespace dsh {

// Makes it absolute, from the workspace or the user's home. Fails with INVALID_ARGS.
Result<std::string> path_argument(const ToolCall& call, std::string_view path);

}  // namespace dsh
