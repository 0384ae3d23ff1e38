#include "plugins/authorization/route_keys.h"

namespace dsh {

StringMap<std::string> route_keys(const Llm& llm, const Scope& scope) {
  StringMap<std::string> keys;
  for (const std::string& route : llm.providers(scope)) {
    const Result<LlmAdapter*> adapter = llm.adapter(scope, route);
    if (std::string name = adapter ? (*adapter)->credential_name() : ""; !name.empty()) keys[route] = std::move(name);
  }
  return keys;
}

Result<std::string> credential_for(const Llm& llm, const Scope& scope, const std::string& word) {
  std::string routes;
  for (const auto& [route, name] : route_keys(llm, scope)) {
    if (word == route || word == name || word + "-official" == route) return name;
    routes += (routes.empty() ? "" : ", ") + route;
  }
  if (word.contains('_') && word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string::npos)
    return word;
  return fail("USAGE", "give a key's name, such as EXA_API_KEY, or one of the routes that take a key: {}", routes);
}

}  // namespace dsh
