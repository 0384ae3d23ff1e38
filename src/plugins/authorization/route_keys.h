// Which credential each route sends.
#pragma once

#include "plugins/llm/llm.h"

namespace dsh {

// From route to the name of its key, for those that take one.
StringMap<std::string> route_keys(const Llm& llm, const Scope& scope);
// The key that a person means by a route or a key's name. Fails with USAGE, without quoting what may be a secret.
Result<std::string> credential_for(const Llm& llm, const Scope& scope, const std::string& word);

}  // namespace dsh
