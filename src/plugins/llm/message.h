// The conversation as the model sees it, in no provider's dialect.
#pragma once

#include "base/describe.h"

namespace dsh {

struct TextBlock {
  static constexpr std::string_view type = "text";
  std::string text;

  void describe(Fields& fields) { fields.required("text", text); }
};

struct ReasoningBlock {
  static constexpr std::string_view type = "reasoning";
  std::string text;

  void describe(Fields& fields) { fields.required("text", text); }
};

struct ToolCallBlock {
  static constexpr std::string_view type = "tool-call";
  std::string id;
  std::string name;
  std::string arguments;  // As the model wrote them, which may not be JSON.

  void describe(Fields& fields) {
    fields.required("id", id);
    fields.required("name", name);
    fields.required("arguments", arguments);
  }
};

// Names an image in the `attachments` service. The log never holds the bytes.
struct Attachment {
  std::string id;  // `sha256:<hex>`
  std::string media_type;
  int64_t bytes = 0;
  int width = 0;
  int height = 0;
  std::string name;

  void describe(Fields& fields) {
    fields.required("attachmentId", id);
    fields.required("mediaType", media_type);
    fields.required("bytes", bytes);
    fields.required("width", width);
    fields.required("height", height);
    fields.sparse("name", name);
  }
};

struct ImageBlock {
  static constexpr std::string_view type = "image";
  Attachment attachment;

  void describe(Fields& fields) { fields.required("attachment", attachment); }
};

// What a tool can show the model.
using ResultBlock = std::variant<TextBlock, ImageBlock>;

struct ToolResultBlock {
  static constexpr std::string_view type = "tool-result";
  std::string call_id;
  std::vector<ResultBlock> content;
  bool is_error = false;

  void describe(Fields& fields) {
    fields.required("toolCallId", call_id);
    fields.required("content", content);
    fields.sparse("isError", is_error);
  }
};

using Block = std::variant<TextBlock, ReasoningBlock, ToolCallBlock, ToolResultBlock, ImageBlock>;

enum class Role : uint8_t { system, user, assistant };
constexpr auto names_of(Role /*tag*/) { return std::to_array<std::string_view>({"system", "user", "assistant"}); }

struct Source {
  std::string kind;  // user, model, tool, plugin, or one that a plugin defines.
  std::string provider;
  std::string model;
  std::string call_id;
  std::string plugin;
  Json replay_state;   // The adapter's own: what its provider wants back with this message.
  JsonObject details;  // The further keys of this kind of source, such as `form`. They are stored beside the others.

  void describe(Fields& fields) {
    fields.required("kind", kind);
    fields.sparse("provider", provider);
    fields.sparse("model", model);
    fields.sparse("callId", call_id);
    fields.sparse("plugin", plugin);
    fields.sparse("replayState", replay_state);
  }
};

DSH_DECLARE_CODEC(Source);

struct Message {
  std::string id;
  Role role = Role::user;
  std::vector<Block> content;
  Source source;

  static Message from_user(std::string text);
  // Words of the harness, which the model gets in the user's role. `form` is upstream's: notice, snapshot and so on.
  static Message from_plugin(std::string plugin, std::string_view form, std::string text);
  static Message from_tool(ToolResultBlock result);

  void describe(Fields& fields) {
    fields.required("id", id);
    fields.required("role", role);
    fields.required("content", content);
    fields.required("source", source);
  }
};

// The blocks of one kind, in order.
template <class Kind, class AnyBlock>
std::vector<const Kind*> blocks_of(const std::vector<AnyBlock>& content) {
  std::vector<const Kind*> found;
  for (const AnyBlock& block : content) {
    if (const Kind* match = std::get_if<Kind>(&block)) found.push_back(match);
  }
  return found;
}

template <class Kind = TextBlock, class AnyBlock>
std::string text_of(const std::vector<AnyBlock>& content) {
  std::string text;
  for (const Kind* block : blocks_of<Kind>(content)) text.append(text.empty() ? "" : "\n").append(block->text);
  return text;
}

}  // namespace dsh
