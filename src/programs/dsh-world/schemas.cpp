#include "programs/dsh-world/schemas.h"

#define VALIJSON_USE_EXCEPTIONS 1  // Otherwise a bad schema aborts the program.
#include <valijson/adapters/boost_json_adapter.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include "base/os/limits.h"
#include "base/os/seal.h"
#include "base/os/supervisor.h"
#include "base/rpc.h"
#include "base/text.h"
#include "plugins/schema/protocol.h"

namespace dsh::schema {
namespace {

using Adapter = valijson::adapters::BoostJsonAdapter;

constexpr size_t max_problems = 10;
// std::regex recurses for each character.
constexpr size_t stack_bytes = 120 << 20;

void rename_key(JsonObject& schema, std::string_view from, std::string_view to) {
  if (!schema.contains(from)) return;
  Json value = std::move(schema[from]);
  schema.erase(from);
  merge_json(schema[to], value);
}

void require_also(JsonObject& schema, Json further) {
  Json& all = schema["allOf"];
  (all.is_array() ? all.get_array() : all.emplace_array()).push_back(std::move(further));
}

// valijson knows draft 7, and passes over what it does not know. So later drafts are rewritten, or refused.
Result<> to_draft_7(Json& node) {
  if (node.is_array()) {
    for (Json& item : node.get_array()) DSH_TRY(to_draft_7(item));
  }
  if (!node.is_object()) return {};
  JsonObject& schema = node.get_object();
  for (const char* key :
       {"unevaluatedProperties", "unevaluatedItems", "minContains", "maxContains", "$dynamicRef", "$recursiveRef"}) {
    if (schema.contains(key)) return fail("INVALID_SCHEMA", "the schema keyword {} is not supported", key);
  }
  if (schema.contains("prefixItems")) rename_key(schema, "items", "additionalItems");
  rename_key(schema, "prefixItems", "items");
  rename_key(schema, "dependentRequired", "dependencies");
  rename_key(schema, "dependentSchemas", "dependencies");
  if (schema.contains("$ref") && schema.size() > 1) {
    require_also(schema, JsonObject{{"$ref", schema.at("$ref")}});
    schema.erase("$ref");
  } else if (schema.contains("$ref")) {
    return {};
  }
  if (const Json* pattern = schema.if_contains("pattern")) std::ignore = std::regex(std::string(string_of(*pattern)));

  for (const char* key : {"items", "additionalItems", "contains", "additionalProperties", "propertyNames", "allOf",
                          "anyOf", "oneOf", "not", "if", "then", "else"}) {
    if (Json* inner = schema.if_contains(key)) DSH_TRY(to_draft_7(*inner));
  }
  for (const char* key : {"properties", "patternProperties", "dependencies", "definitions", "$defs"}) {
    if (Json* named = schema.if_contains(key); named && named->is_object()) {
      for (auto& entry : named->get_object()) DSH_TRY(to_draft_7(entry.value()));
    }
  }
  // valijson would hold null and numbers to a format too.
  if (const Json* format = schema.if_contains("format")) {
    require_also(schema, JsonObject{{"if", JsonObject{{"type", "string"}}}, {"then", JsonObject{{"format", *format}}}});
    schema.erase("format");
  }
  return {};
}

Result<Problems> find_problems(Validate request) try {
  DSH_TRY(to_draft_7(request.schema));
  valijson::Schema schema;
  valijson::SchemaParser().populateSchema(Adapter(request.schema), schema);
  Problems found;
  for (const Json& value : request.values) {
    valijson::ValidationResults results;
    if (valijson::Validator().validate(schema, Adapter(value), &results)) continue;
    for (valijson::ValidationResults::Error error; found.problems.size() < max_problems && results.popError(error);) {
      // It also reports each level above a problem.
      if (!found.problems.empty() && error.description.starts_with("Failed to validate")) continue;
      error.context.front() = "$";
      found.problems.push_back(text::one_line(text::join(error.context, "") + ": " + error.description, 300));
    }
    if (found.problems.empty()) found.problems.emplace_back("$: no value is allowed here.");
  }
  return found;
} catch (const std::exception& error) {
  return fail("INVALID_SCHEMA", "the schema is not valid: {}", error.what());
}

}  // namespace

Task<> answer_host() {
  os::allow_stack(stack_bytes);
  os::Pipe channel = os::take_standard_streams();
  RpcPeer peer(std::move(channel.read), std::move(channel.write));
  co_await os::seal_self();
  peer.serve<Validate>([](Validate request, std::string /*bytes*/) -> RpcPeer::Replied<Validate> {
    co_return {co_await find_problems(std::move(request))};
  });
  co_await peer.until_closed();
  co_await peer.join();
}

}  // namespace dsh::schema
