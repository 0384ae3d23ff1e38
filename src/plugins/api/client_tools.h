// Tools that a client implements. Their calls take the whole pipeline, and are logged like any other.
#pragma once

#include "plugins/api/client.h"
#include "plugins/tools/tool.h"

namespace dsh::api {

struct ToolDeclaration {
  ToolSchema schema{.parameters = JsonObject{{"type", "object"}}};
  bool parallel = false;
  std::optional<int> timeout_ms;

  void describe(Fields& fields) {
    fields.required("name", schema.name, "Up to 64 letters, digits, `_` and `-`. It replaces a built-in namesake.");
    fields.required("description", schema.description);
    fields.optional("parameters", schema.parameters, "A JSON Schema of the type `object`.");
    fields.optional("parallel", parallel, "Its calls may overlap with other parallel ones.");
    fields.optional("timeoutMs", timeout_ms).at_least(1);
  }
};

class ClientTools {
 public:
  explicit ClientTools(const Context& ctx) : ctx_(ctx) {}

  // Checks the declarations, and changes nothing. The tools work until the feed ends.
  Task<std::vector<AnyTool>> make(std::vector<ToolDeclaration> declared, ApiClient& client, std::weak_ptr<Feed> feed);

 private:
  Task<std::shared_ptr<const JsonSchema>> compile(Json source, Stop stop);

  const Context& ctx_;
  // Thousands of sessions declare the same few.
  StringMap<std::shared_ptr<const JsonSchema>> compiled_;
  std::shared_ptr<Turnstile> compiling_ = std::make_shared<Turnstile>();
};

}  // namespace dsh::api
