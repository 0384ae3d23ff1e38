#include "plugins/external_agents/claude_stream.h"

namespace dsh {
namespace {

Json to_json_rpc(Json line) {
  const std::string type(string_of(member(line, "type")));
  if (type == "control_request") {
    const Json& request = member(line, "request");
    return JsonObject{{"id", member(line, "request_id")}, {"method", member(request, "subtype")}, {"params", request}};
  }
  if (type != "control_response") {
    JsonObject notification{{"method", type}};
    notification["params"] = std::move(line);
    return notification;
  }
  // Its ids are strings. It also echoes our replies, whose ids are no numbers.
  const Json& response = member(line, "response");
  JsonObject reply{{"id", integer_of(parse_json(string_of(member(response, "request_id"))).value_or(Json()))}};
  if (string_of(member(response, "subtype")) == "success") {
    reply["result"] = member(response, "response");
  } else {
    reply["error"] = JsonObject{{"message", member(response, "error")}};
  }
  return reply;
}

Json from_json_rpc(const Json& message) {
  const Json& id = member(message, "id");
  const Json& method = member(message, "method");
  if (!method.is_null()) {
    JsonObject body = member(message, "params").as_object();
    body[id.is_null() ? "type" : "subtype"] = method;
    if (id.is_null()) return body;
    return JsonObject{{"type", "control_request"}, {"request_id", to_json_text(id)}, {"request", std::move(body)}};
  }
  const Json& error = member(message, "error");
  JsonObject response{{"request_id", id}, {"subtype", error.is_null() ? "success" : "error"}};
  response[error.is_null() ? "response" : "error"] =
      error.is_null() ? member(message, "result") : member(error, "message");
  return JsonObject{{"type", "control_response"}, {"response", std::move(response)}};
}

}  // namespace

RpcOptions claude_stream() { return {.to_json_rpc = to_json_rpc, .from_json_rpc = from_json_rpc}; }

}  // namespace dsh
