#include "plugins/schema/json_schema.h"

#include "base/helper_call.h"
#include "base/text.h"
#include "plugins/sandbox/sandbox.h"
#include "plugins/schema/protocol.h"

namespace dsh {
namespace {

constexpr Millis checking_limit{10'000};
constexpr size_t max_schema_bytes = 256 << 10;

Task<std::string> validate(schema::Validate request, Stop stop) {
  const auto reply = co_await attempt(
      call_helper({co_await helper_program(), "schema"}, std::move(request), "", checking_limit, std::move(stop)));
  if (reply) co_return text::join(reply->value.problems, "\n");
  if (reply.error().code != "HELPER_LOST" && reply.error().code != "HELPER_TIMEOUT") co_return Failed(reply.error());
  co_return fail("INVALID_SCHEMA", "the schema cannot be applied; look for a $ref to itself, or a slow pattern: {}",
                 text::one_line(reply.error().message, 200));
}

}  // namespace

Task<JsonSchema> JsonSchema::compile(Json source, Stop stop) {
  if (!source.is_object()) co_return fail("INVALID_SCHEMA", "a schema must be an object");
  if (to_json_text(source).size() > max_schema_bytes)
    co_return fail("INVALID_SCHEMA", "a schema may have {} bytes at most", max_schema_bytes);
  co_await validate({source, {JsonObject()}}, std::move(stop));
  co_return JsonSchema(std::move(source));
}

Task<std::string> JsonSchema::problems_of(Json value, Stop stop) const {
  schema::Validate request{source_};
  request.values.push_back(std::move(value));
  return validate(std::move(request), std::move(stop));
}

}  // namespace dsh
