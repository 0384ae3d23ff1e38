// OpenAI's Responses protocol, without state on the server: the log stays the only record.
#include <algorithm>
#include <ranges>

#include "plugins/providers/protocol.h"
#include "plugins/providers/stream_reader.h"

namespace dsh::providers {
namespace {

constexpr int64_t least_output_limit = 16;

std::string head(const RequestHeader& header, const Target& target) {
  const CallConfig& config = header.config;
  JsonObject options{{"model", config.model}, {"stream", true}, {"store", false}};
  if (target.effort && !target.effort->second.empty()) {
    JsonObject reasoning{{"effort", target.effort->second}};
    if (target.thinking() && target.summaries) reasoning["summary"] = "auto";
    options["reasoning"] = std::move(reasoning);
  }
  // A model that does not reason refuses this.
  if (target.effort || (target.model->efforts && !target.model->efforts->names.empty()))
    options["include"].emplace_array().emplace_back("reasoning.encrypted_content");
  if (target.cache_retention() == CacheRetention::extended) options["prompt_cache_retention"] = "24h";
  if (config.temperature && !target.thinking() && target.compat().temperature != false)
    options["temperature"] = *config.temperature;
  if (header.tools) {
    JsonArray& tools = options["tools"].emplace_array();
    for (const ToolSchema& tool : *header.tools) {
      JsonObject entry{{"type", "function"},
                       {"name", tool.name},
                       {"description", tool.description},
                       {"parameters", tool.parameters}};
      // Strict is the default here, and makes every parameter required.
      if (target.compat().strict_mode != false) entry["strict"] = false;
      tools.emplace_back(std::move(entry));
    }
  }
  if (!header.system.empty()) options["instructions"] = header.system;
  return opening(std::move(options), "input");
}

JsonObject tail(const Ending& ending, const Target& target) {
  JsonObject options;
  if (ending.max_tokens) options["max_output_tokens"] = std::max(*ending.max_tokens, least_output_limit);
  if (target.cache_retention() != CacheRetention::none && !ending.conversation.empty())
    options["prompt_cache_key"] = ending.conversation.substr(0, 64);
  return options;
}

class History : public EncodedHistory {
 public:
  explicit History(const Target& target) : EncodedHistory(target, true) {}

 private:
  std::unique_ptr<EncodedHistory> copy() const override { return std::make_unique<History>(*this); }

  void add_parts(const Parts& parts) {
    for (const Part& part : parts) {
      next(part.is_image() ? R"({"type":"input_image","detail":"auto","image_url":)" : R"({"type":"input_text")");
      part.is_image() ? add_data_url(part) : add_member("text", part.data);
      bytes_ += '}';
    }
    bytes_ += "]}";
  }

  void add_input(Role role, Parts parts) override {
    parts = joined_to_last_input(std::move(parts));
    next(fmt::format(R"({{"type":"message","role":"{}","content":[)", name_of(role)));
    add_parts(parts);
  }

  void add_result(const ToolCallBlock& call, Parts parts, bool /*is_error*/) override {
    next(R"({"type":"function_call_output")");
    add_member("call_id", call.id);
    if (std::ranges::any_of(parts, &Part::is_image)) {
      bytes_ += R"(,"output":[)";
      add_parts(parts);
    } else {
      add_member("output", text_of(parts));
      bytes_ += '}';
    }
  }

  void write_assistant(const Message& original, std::string_view text, std::span<const ToolCallBlock> calls) override {
    Passback passback = passback_of(original);
    const auto add_label = [&](size_t index, std::string_view key) {
      // The server pairs an item's id with the reasoning before it, and refuses either without the other.
      if (key == "id" && passback.reasoning_items.empty()) return;
      const std::string_view value = string_of(member(passback.labels[std::to_string(index)], key));
      if (!value.empty()) add_member(key, value);
    };
    const auto add_text = [&](size_t index, std::string_view prose) {
      next(R"({"type":"message","role":"assistant","status":"completed")");
      add_label(index, "id");
      add_label(index, "phase");
      bytes_ += R"(,"content":[{"type":"output_text","annotations":[])";
      add_member("text", prose);
      bytes_ += "}]}";
    };
    const auto add_call = [&](size_t index, const ToolCallBlock& call) {
      next(R"({"type":"function_call")");
      add_label(index, "id");
      add_member("call_id", call.id);
      add_member("name", call.name);
      add_member("arguments", call.arguments);
      bytes_ += '}';
    };
    in_order(original, text, calls, passback.reasoning_items, add_text, add_call);
  }
};

class Reader : public StreamReader {
 public:
  using StreamReader::StreamReader;

 private:
  struct Item {
    std::string type;
    std::string id;
    std::string call_id;
    Json output_index;
    int block;  // Where it is in the reply, or would be.
    bool streamed = false;
  };

  void on_frame(const Json& frame) override {
    const std::string_view type = string_of(member(frame, "type"));
    if (type == "response.output_text.delta" || type == "response.refusal.delta") {
      streaming("message");
      reply_.add_text(string_of(member(frame, "delta")));
    } else if (type == "response.reasoning_summary_text.delta" || type == "response.reasoning_text.delta") {
      streaming("reasoning");
      reply_.add_reasoning(string_of(member(frame, "delta")));
    } else if (type == "response.function_call_arguments.delta") {
      if (const Item* call = call_for(frame))
        reply_.add_to_tool_call(call->block, "", "", arguments_of(member(frame, "delta")));
    } else if (type == "response.reasoning_summary_part.added") {
      if (integer_of(member(frame, "summary_index")) > 0) reply_.add_reasoning("\n\n");
    } else if (type == "response.output_item.added") {
      open(member(frame, "item"), member(frame, "output_index"));
    } else if (type == "response.output_item.done") {
      close(member(frame, "item"), member(frame, "output_index"));
    } else if (type == "response.completed" || type == "response.incomplete" || type == "response.failed") {
      on_end(member(frame, "response"), type.substr(type.find('.') + 1));
    } else if (type == "error") {
      fail_with(JsonObject{{"error", frame}});
    }
  }

  void on_whole(const Json& body) override { on_end(body, string_of(member(body, "status"))); }

  void on_end(const Json& response, std::string_view status) {
    if (items_.empty()) {
      for (int position = 0; const Json& item : array_of(member(response, "output"))) close(item, position++);
    }
    if (const Json& usage = member(response, "usage"); usage.is_object())
      reply_.set_usage(openai_usage(usage, "input", "output"));
    if (status == "failed") fail_with(JsonObject{{"error", member(response, "error")}});
    const std::string_view reason = string_of(member(member(response, "incomplete_details"), "reason"));
    finish_reason_ = reason.empty() ? status : reason;
    if (finish_reason_ == "completed") finish_reason_ = "stop";
    done_ = !finish_reason_.empty();
  }

  void streaming(std::string_view type) {
    auto item = std::find_if(items_.rbegin(), items_.rend(), [&](const Item& known) { return known.type == type; });
    (item == items_.rend() ? open(JsonObject{{"type", type}}, nullptr) : *item).streamed = true;
  }

  // By its id, else by its index, else the latest.
  const Item* call_for(const Json& frame) const {
    const std::string_view id = string_of(member(frame, "item_id"));
    const Item* by_index = nullptr;
    const Item* latest = nullptr;
    for (const Item& item : std::views::reverse(items_)) {
      if (item.type != "function_call") continue;
      if (!id.empty() && (item.id == id || item.call_id == id)) return &item;
      if (!by_index && item.output_index == member(frame, "output_index")) by_index = &item;
      if (!latest) latest = &item;
    }
    return by_index ? by_index : latest;
  }

  Item& open(const Json& item, const Json& output_index) {
    reply_.end_prose();
    const auto text = [&](std::string_view key) { return std::string(string_of(member(item, key))); };
    Item& opened =
        items_.emplace_back(text("type"), text("id"), text("call_id"), integer_of(output_index), next_block());
    keep(sizeof(Item) + opened.type.size() + opened.id.size());
    if (opened.type == "function_call")
      reply_.add_to_tool_call(reply_.open_tool_call(), opened.call_id, text("name"), "");
    return opened;
  }

  // An item comes whole at its end, which for some servers is the only time.
  void close(const Json& whole, const Json& output_index) {
    const std::string_view id = string_of(member(whole, "id"));
    const std::string_view call_id = string_of(member(whole, "call_id"));
    const auto latest = [&](auto matches) {
      return std::find_if(items_.rbegin(), items_.rend(), [&](const Item& item) {
        return item.type == string_of(member(whole, "type")) && matches(item);
      });
    };
    auto found = latest(
        [&](const Item& item) { return call_id.empty() ? !id.empty() && item.id == id : item.call_id == call_id; });
    // Some proxies give each event a new id.
    if (found == items_.rend()) {
      found = latest([&](const Item& item) {
        return (item.call_id.empty() || call_id.empty()) && (item.streamed || item.output_index == output_index);
      });
    }
    Item& item = found == items_.rend() ? open(whole, output_index) : *found;
    const std::string type = std::exchange(item.type, "closed");
    if (type == "function_call") {
      const std::string arguments = arguments_of(member(whole, "arguments"));
      const std::string& so_far = call_at(item.block).arguments;
      reply_.add_to_tool_call(item.block, call_id, string_of(member(whole, "name")),
                              arguments.starts_with(so_far) ? arguments.substr(so_far.size()) : "");
    } else if (!item.streamed) {
      add_prose(whole, type == "reasoning");
    }
    type == "reasoning" ? seal(whole, item.block) : label(whole, item.block);
  }

  void add_prose(const Json& whole, bool is_reasoning) {
    for (const char* list : {"summary", "content"}) {
      for (const Json& part : array_of(member(whole, list))) {
        const std::string_view text = string_of(member(part, member(part, "type") == "refusal" ? "refusal" : "text"));
        is_reasoning ? reply_.add_reasoning(text) : reply_.add_text(text);
      }
    }
  }

  JsonObject kept(const Json& whole, std::initializer_list<std::string_view> keys) {
    JsonObject members;
    for (const std::string_view key : keys) {
      if (const Json& value = member(whole, key); !value.is_null()) members[key] = value;
    }
    keep(to_json_text(Json(members)).size());
    return members;
  }

  void seal(const Json& whole, int block) {
    // With neither, it only refers to what the server has not stored.
    if (string_of(member(whole, "encrypted_content")).empty() && array_of(member(whole, "content")).empty()) return;
    passback_.reasoning_items.push_back(
        {block, kept(whole, {"type", "id", "summary", "content", "encrypted_content"})});
  }

  void label(const Json& whole, int block) { passback_.labels[std::to_string(block)] = kept(whole, {"id", "phase"}); }

  std::vector<Item> items_;
};

std::unique_ptr<EncodedHistory> history(const Target& target) { return std::make_unique<History>(target); }
std::unique_ptr<StreamReader> reader(ReplyWriter& reply) { return std::make_unique<Reader>(reply); }

}  // namespace

const Protocol responses_protocol{"/responses", false, head, tail, history, reader};

}  // namespace dsh::providers
