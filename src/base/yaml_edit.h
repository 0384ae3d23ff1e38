// Changes one value in a YAML file that a person keeps, and leaves the rest of its text alone.
#pragma once

#include "base/yaml.h"

namespace dsh {

// A null value removes the key, and any map that is left empty.
void set_at_path(Json& root, std::span<const std::string> path, const Json& value);

// The same for a file's text, where an emptied section keeps its heading. Where the layout defeats an edit by
// lines, the nearest map around the key is written anew. Fails with INVALID_CONFIG.
Result<std::string> with_yaml_value(std::string_view text, std::string_view file_name,
                                    std::span<const std::string> path, const Json& value);

}  // namespace dsh
