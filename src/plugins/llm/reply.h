// A model's reply, as it streams and when it is whole.
#pragma once

#include <functional>

#include "plugins/llm/message.h"

namespace dsh {

struct Usage {
  int64_t input_tokens = 0;  // Without those read from the cache, or written to it.
  int64_t output_tokens = 0;
  int64_t cache_read_tokens = 0;
  int64_t reasoning_tokens = 0;  // A part of the output.
  int64_t cache_write_tokens = 0;

  int64_t prompt_tokens() const { return input_tokens + cache_read_tokens + cache_write_tokens; }
  int64_t total_tokens() const { return prompt_tokens() + output_tokens; }
  Usage& operator+=(const Usage& more) {
    input_tokens += more.input_tokens;
    output_tokens += more.output_tokens;
    cache_read_tokens += more.cache_read_tokens;
    reasoning_tokens += more.reasoning_tokens;
    cache_write_tokens += more.cache_write_tokens;
    return *this;
  }
  void describe(Fields& fields) {
    fields.required("inputTokens", input_tokens);
    fields.required("outputTokens", output_tokens);
    fields.sparse("cacheReadTokens", cache_read_tokens);
    fields.sparse("cacheWriteTokens", cache_write_tokens);
    fields.sparse("reasoningTokens", reasoning_tokens);
  }
};

struct Failure {
  Error error;
  int status = 0;
  std::optional<int64_t> retry_after_ms;
  std::string request_id;

  void describe(Fields& fields) {
    fields.required("message", error.message);
    fields.required("code", error.code);
    fields.sparse("status", status);
    fields.optional("providerRetryAfterMs", retry_after_ms);
    fields.sparse("requestId", request_id);
  }
};

enum class FinishKind : uint8_t { stop, tool_calls, max_tokens, aborted, error };
constexpr auto names_of(FinishKind /*tag*/) {
  return std::to_array<std::string_view>({"stop", "tool-calls", "max-tokens", "aborted", "error"});
}

struct FinishReason {
  FinishKind kind = FinishKind::stop;
  std::optional<Failure> failure;  // Set for `aborted` and `error`.

  static FinishReason failed(Failure failure);

  void describe(Fields& fields) {
    fields.required("kind", kind);
    fields.optional("failure", failure);
  }
};

struct BlockStart {
  static constexpr std::string_view type = "block-start";
  int index = 0;
  std::string block_type;

  void describe(Fields& fields) {
    fields.required("index", index);
    fields.required("blockType", block_type);
  }
};

struct ProseDelta {
  int index = 0;
  std::string text;

  void describe(Fields& fields) {
    fields.required("index", index);
    fields.required("text", text);
  }
};
struct TextDelta : ProseDelta {
  static constexpr std::string_view type = "text-delta";
};
struct ReasoningDelta : ProseDelta {
  static constexpr std::string_view type = "reasoning-delta";
};

struct ToolCallDelta {
  static constexpr std::string_view type = "tool-call-delta";
  int index = 0;
  std::string id;
  std::string name;
  std::string arguments;

  void describe(Fields& fields) {
    fields.required("index", index);
    fields.required("id", id);
    fields.sparse("name", name);
    fields.required("argumentsDelta", arguments);
  }
};

struct BlockEnd {
  static constexpr std::string_view type = "block-end";
  int index = 0;
  Block block;

  void describe(Fields& fields) {
    fields.required("index", index);
    fields.required("block", block);
  }
};

struct UsageChunk {
  static constexpr std::string_view type = "usage";
  Usage usage;

  void describe(Fields& fields) { fields.required("usage", usage); }
};

struct FinishChunk {
  static constexpr std::string_view type = "finish";
  FinishReason reason;
  Json replay_state;

  void describe(Fields& fields) {
    fields.required("reason", reason);
    fields.sparse("replayState", replay_state);
  }
};

using Chunk = std::variant<BlockStart, TextDelta, ReasoningDelta, ToolCallDelta, BlockEnd, UsageChunk, FinishChunk>;
using ChunkSink = std::function<void(Chunk&&)>;

struct Reply {
  std::vector<Block> content;  // After a failure, what had arrived.
  std::optional<Usage> usage;
  FinishReason reason;
  Json replay_state;

  void describe(Fields& fields) {
    fields.required("content", content);
    fields.optional("usage", usage);
    fields.required("reason", reason);
    fields.sparse("replayState", replay_state);
  }
};

// Adapters write what arrives here. It sends well-formed chunks to the sink, and builds the whole reply.
class ReplyWriter {
 public:
  explicit ReplyWriter(const ChunkSink& sink) : sink_(sink) {}

  void add_text(std::string_view delta);
  void add_reasoning(std::string_view delta);
  // The next text or reasoning starts a block of its own.
  void end_prose() { text_index_ = reasoning_index_ = -1; }
  // Returns the new block's index.
  int open_tool_call();
  // The first id and name that are not empty stay.
  void add_to_tool_call(int index, std::string_view id, std::string_view name, std::string_view arguments);
  void set_usage(const Usage& usage) { reply_.usage = usage; }
  Json& replay_state() { return reply_.replay_state; }

  const Reply& so_far() const { return reply_; }
  size_t bytes_written() const { return bytes_; }
  Reply finish(FinishReason reason) &&;

 private:
  template <class Kind>
  int open();
  template <class Kind, class Delta>
  void add_prose(int& index, std::string_view delta);

  const ChunkSink& sink_;
  Reply reply_;
  int text_index_ = -1;
  int reasoning_index_ = -1;
  size_t bytes_ = 0;
};

}  // namespace dsh
