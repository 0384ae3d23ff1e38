// A tool is a described struct of arguments, a described value for programs, and a rendering of it for the model.
#pragma once

#include "plugins/agent/agent.h"

namespace dsh {

// One call on its way through the pipeline.
struct ToolCall {
  Agent& agent;
  std::string id;
  std::string name;
  Json arguments;
  Stop stop;

  Json meta;                         // The tool may set this for screens; the model never sees it.
  bool concludes_turn = false;       // The tool may set this: the model is not asked again.
  std::optional<Millis> time_limit;  // The tool's own, for a timeout policy to enforce.

  Session& session() const { return agent.session(); }
  void describe(Fields& fields) {
    fields.required("callId", id);
    fields.required("name", name);
    fields.required("arguments", arguments);
  }
};

struct ToolResult {
  std::vector<ResultBlock> content;
  AnyValue value;
  std::optional<ToolError> error;

  static ToolResult failed(const Error& error) {
    return {{TextBlock{"Error: " + error.message}}, {}, ToolError{.code = error.code}};
  }

  void describe(Fields& fields) {
    fields.required("content", content);
    fields.optional("value", value);
    fields.optional("error", error);
  }
};

// An exclusive call is a barrier: it runs alone. Adjacent parallel calls overlap.
enum class Concurrency : uint8_t { exclusive, parallel };

template <Described Args, Described Value>
struct Tool {
  std::string name;
  std::string description;
  Concurrency concurrency = Concurrency::exclusive;
  // A failure is a result for the model. Must end soon after `call.stop` fires.
  std::function<Task<Value>(const Args& args, ToolCall& call)> run;
  std::function<std::string(const Value& value)> render;
  std::function<std::vector<Attachment>(const Value& value)> images;  // Shown after the text.
  std::optional<Millis> time_limit;
};

// A tool with its types erased, as the registry holds it.
struct AnyTool {
  ToolSchema schema;
  Concurrency concurrency;
  std::optional<Millis> time_limit;
  JsonObject (*value_schema)();
  std::function<Task<ToolResult>(ToolCall&)> run;

  template <class Args, class Value>
  static AnyTool of(Tool<Args, Value> tool) {
    AnyTool erased{{tool.name, std::move(tool.description), CodecFor<Args>::schema()},
                   tool.concurrency,
                   tool.time_limit,
                   &CodecFor<Value>::schema};
    erased.run = [tool = std::move(tool)](ToolCall& call) -> Task<ToolResult> {
      const Result<Args> args = from_json<Args>(call.arguments, UnknownKeys::refuse);
      if (!args) co_return fail("INVALID_ARGS", "invalid arguments for {}: {}", tool.name, args.error().message);
      Value value = co_await tool.run(*args, call);
      std::vector<ResultBlock> content{TextBlock{tool.render(value)}};
      if (tool.images) {
        for (Attachment& image : tool.images(value)) content.emplace_back(ImageBlock{std::move(image)});
      }
      co_return {std::move(content), AnyValue::of(std::move(value))};
    };
    return erased;
  }
};

}  // namespace dsh
