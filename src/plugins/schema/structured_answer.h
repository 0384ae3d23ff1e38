// An answer in the shape of a schema. It is asked for in a message and not through a tool, so it works on any model
// and leaves the cached prefix whole.
#pragma once

#include "plugins/llm/message.h"
#include "plugins/schema/json_schema.h"

namespace dsh {

// With `problem`, it asks again.
Message ask_for_structure(const JsonSchema& schema, std::string_view problem = {});

// Fails with INVALID_OUTPUT, in words for the model.
Task<Json> read_structured(const JsonSchema& schema, std::string answer, Stop stop);

}  // namespace dsh
