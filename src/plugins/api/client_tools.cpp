#include "plugins/api/client_tools.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "plugins/api/messages.h"

namespace dsh::api {
namespace {

constexpr size_t max_tools = 1000;
constexpr size_t max_remembered_schemas = 1000;

// Providers refuse a whole request over one such name.
bool is_tool_name(std::string_view name) {
  const auto allowed = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_' || letter == '-'; };
  return !name.empty() && name.size() <= 64 && std::ranges::all_of(name, allowed);
}

struct RemoteTool {
  const Context& ctx;
  ApiClient& client;
  std::weak_ptr<Feed> feed;
  std::shared_ptr<const JsonSchema> schema;

  Task<ToolResult> operator()(ToolCall& call) const {
    if (const std::string problems = co_await schema->problems_of(call.arguments, call.stop); !problems.empty())
      co_return fail("INVALID_ARGS", "invalid arguments for {}:\n{}", call.name, problems);
    const auto link = feed.lock();
    if (!link) co_return fail("UNKNOWN_TOOL", "the program that offered {} has gone", call.name);
    CallTool::Reply reply;
    const auto send = [&](Viewer& /*viewer*/, Stop stop) -> Task<> {
      reply = co_await client.request(CallTool{{{call.agent.id()}}, call.id, call.name, call.arguments}, stop);
    };
    if (const Result<> sent = co_await attempt(link->with_viewer(send, call.stop)); !sent) {
      const Error& error = sent.error();
      if (error.code != "ABORTED" && error.code != "CHANNEL_CLOSED") co_return fail("TOOL_FAILED", "{}", error.message);
      co_return fail("TOOL_OUTCOME_UNKNOWN", "the call was interrupted, and its outcome is unknown");
    }
    ToolResult result{co_await admit_blocks(ctx, std::move(reply.content), call.stop)};
    if (reply.is_error) result.error = ToolError{.code = "TOOL_FAILED"};
    co_return result;
  }
};

}  // namespace

Task<std::shared_ptr<const JsonSchema>> ClientTools::compile(Json source, Stop stop) {
  const std::string key = to_json_text(source);
  const Turnstile::Pass pass = compiled_.contains(key) ? nullptr : co_await compiling_->enter(stop);
  if (const auto known = compiled_.find(key); known != compiled_.end()) co_return known->second;
  auto schema = std::make_shared<const JsonSchema>(co_await JsonSchema::compile(std::move(source), stop));
  if (compiled_.size() >= max_remembered_schemas) compiled_.clear();
  co_return compiled_[key] = std::move(schema);
}

Task<std::vector<AnyTool>> ClientTools::make(std::vector<ToolDeclaration> declared, ApiClient& client,
                                             std::weak_ptr<Feed> feed) {
  if (declared.size() > max_tools) co_return fail("INVALID_VALUE", "a session may have {} tools at most", max_tools);
  std::vector<AnyTool> tools;
  for (ToolDeclaration& tool : declared) {
    const std::string name = text::one_line(tool.schema.name, 100);
    if (!is_tool_name(tool.schema.name))
      co_return fail("INVALID_VALUE", "the tool name \"{}\" must be 1 to 64 letters, digits, _ and -", name);
    if (std::ranges::any_of(tools, [&](const AnyTool& earlier) { return earlier.schema.name == name; }))
      co_return fail("INVALID_VALUE", "two tools have the name {}", name);
    if (member(tool.schema.parameters, "type") != "object")
      co_return fail("INVALID_SCHEMA", "the parameters of {} must be a schema with \"type\": \"object\"", name);
    const auto schema = co_await attempt(compile(tool.schema.parameters, client.last_stop()));
    if (!schema) co_return fail(schema.error().code, "the tool {}: {}", name, schema.error().message);
    tools.push_back({std::move(tool.schema), tool.parallel ? Concurrency::parallel : Concurrency::exclusive,
                     tool.timeout_ms ? std::optional<Millis>(*tool.timeout_ms) : std::nullopt, &CodecFor<Json>::schema,
                     RemoteTool{ctx_, client, feed, *schema}});
  }
  co_return tools;
}

}  // namespace dsh::api
