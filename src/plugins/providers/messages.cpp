// Anthropic's Messages protocol.
#include <algorithm>

#include "plugins/providers/protocol.h"
#include "plugins/providers/stream_reader.h"

namespace dsh::providers {
namespace {

constexpr int64_t least_thinking_budget = 1024;

bool takes_effort(const Target& target) {
  return target.compat().adaptive_thinking == true || target.compat().thinking_format == ThinkingFormat::deepseek;
}

std::string head(const RequestHeader& header, const Target& target) {
  const CallConfig& config = header.config;
  JsonObject options{{"model", config.model}, {"stream", true}};
  const bool adaptive = target.compat().adaptive_thinking == true && (!target.effort || target.thinking());
  if (adaptive) {
    options["thinking"] = {{"type", "adaptive"}, {"display", "summarized"}};
  } else if (target.effort && (takes_effort(target) || !target.thinking())) {
    options["thinking"] = JsonObject{{"type", target.thinking() ? "enabled" : "disabled"}};
  }
  if (target.thinking() && takes_effort(target))
    options["output_config"] = JsonObject{{"effort", target.effort->second}};
  if (config.temperature && !adaptive && !target.thinking() && target.compat().temperature != false)
    options["temperature"] = *config.temperature;
  if (!config.stop.empty()) options["stop_sequences"] = to_json(config.stop);

  // At the top, the marker stands for the last block, so no bytes move. The prompt's own outlives a compaction.
  JsonObject prompt{{"type", "text"}, {"text", header.system}};
  if (const Json marker = target.cache_control(); !marker.is_null())
    options["cache_control"] = prompt["cache_control"] = marker;
  if (header.tools) {
    JsonArray& tools = options["tools"].emplace_array();
    for (const ToolSchema& tool : *header.tools)
      tools.push_back({{"name", tool.name}, {"description", tool.description}, {"input_schema", tool.parameters}});
  }
  if (!header.system.empty()) options["system"].emplace_array().emplace_back(std::move(prompt));
  return opening(std::move(options), "messages");
}

// A budget must lie below the output limit, so it goes with that.
JsonObject tail(const Ending& ending, const Target& target) {
  JsonObject options{{"max_tokens", *ending.max_tokens}};
  if (!target.thinking() || takes_effort(target)) return options;
  const ThinkingBudgets& budgets = target.route->thinking_budgets;
  const std::array by_level{int64_t{0}, budgets.minimal, budgets.low, budgets.medium, budgets.high};
  const int64_t budget = std::min(by_level.at(static_cast<size_t>(std::min(target.effort->first, Effort::high))),
                                  *ending.max_tokens / 4 * 3);
  if (budget >= least_thinking_budget) options["thinking"] = {{"type", "enabled"}, {"budget_tokens", budget}};
  return options;
}

class History : public EncodedHistory {
 public:
  explicit History(const Target& target) : EncodedHistory(target, true) {}

 private:
  std::unique_ptr<EncodedHistory> copy() const override { return std::make_unique<History>(*this); }

  // All results of a reply's calls must share one message, so neighbours of one role are joined.
  void open(Role role) {
    if (std::exchange(last_role_, role) == role) {
      bytes_.resize(bytes_.size() - 2);
    } else {
      next(fmt::format(R"({{"role":"{}","content":[)", name_of(role)));
    }
  }

  void add_text(std::string_view text) {
    next(R"({"type":"text")");
    add_member("text", text);
    bytes_ += '}';
  }

  void add_parts(const Parts& parts) {
    for (const Part& part : parts) {
      if (!part.is_image()) {
        add_text(part.data);
        continue;
      }
      next(R"({"type":"image","source":{"type":"base64")");
      add_member("media_type", part.image_type);
      bytes_ += R"(,"data":)";
      add_image("", part);
      bytes_ += "}}";
    }
    bytes_ += "]}";
  }

  void add_input(Role /*role*/, Parts parts) override {
    open(Role::user);
    add_parts(parts);
  }

  void add_result(const ToolCallBlock& call, Parts parts, bool is_error) override {
    open(Role::user);
    next(R"({"type":"tool_result")");
    add_member("tool_use_id", call.id);
    bytes_ += is_error ? R"(,"is_error":true,"content":[)" : R"(,"content":[)";
    add_parts(parts);
    bytes_ += "]}";
  }

  void write_assistant(const Message& original, std::string_view text, std::span<const ToolCallBlock> calls) override {
    open(Role::assistant);
    const Passback passback = passback_of(original);
    if (passback.thinking_blocks.empty()) add_unsigned_reasoning(original);
    const auto add_call = [&](size_t /*index*/, const ToolCallBlock& call) {
      next(R"({"type":"tool_use")");
      add_member("id", call.id);
      add_member("name", call.name);
      write_json_value(parse_json(call.arguments).value_or(JsonObject()), bytes_ += R"(,"input":)");
      bytes_ += '}';
    };
    in_order(
        original, text, calls, passback.thinking_blocks, [&](size_t, std::string_view prose) { add_text(prose); },
        add_call);
    bytes_ += "]}";
  }

  void add_unsigned_reasoning(const Message& original) {
    const Compat& compat = target().compat();
    const bool wanted = compat.empty_signature == true && original.source.provider == target().route->name;
    const std::string reasoning = wanted ? text_of<ReasoningBlock>(original.content) : "";
    if (reasoning.empty() && !(compat.reasoning_on_every_reply == true && target().thinking())) return;
    next(R"({"type":"thinking","signature":"")");
    add_member("thinking", reasoning);
    bytes_ += '}';
  }

  std::optional<Role> last_role_;
};

class Reader : public StreamReader {
 public:
  using StreamReader::StreamReader;

 private:
  struct OpenBlock {
    int64_t wire_index;
    int block;  // Where it is in the reply, or would be.
    enum class Kind : uint8_t { other, thinking, call } kind = Kind::other;
    std::string thinking;
    std::string signature;
    std::string redacted;
  };

  void on_frame(const Json& frame) override {
    const std::string_view type = string_of(member(frame, "type"));
    const Json& index = member(frame, "index");
    if (type == "content_block_delta") {
      on_delta(index, member(frame, "delta"));
    } else if (type == "content_block_start") {
      on_block(integer_of(index), member(frame, "content_block"));
    } else if (type == "message_start") {
      on_usage(member(member(frame, "message"), "usage"));
    } else if (type == "message_delta") {
      on_usage(member(frame, "usage"));
      on_stop(member(frame, "delta"));
    } else if (type == "message_stop") {
      seal();
      done_ = true;
    }
  }

  void on_whole(const Json& body) override {
    for (const Json& block : array_of(member(body, "content"))) on_block(0, block);
    on_usage(member(body, "usage"));
    on_stop(body);
  }

  void on_stop(const Json& holder) {
    if (const std::string_view reason = string_of(member(holder, "stop_reason")); !reason.empty()) {
      finish_reason_ = reason;
      seal();
    }
  }

  // Each report is a running total, and a later one may leave counts out.
  void on_usage(const Json& report) {
    if (!report.is_object()) return;
    Usage usage = reply_.so_far().usage.value_or(Usage());
    const auto update = [](int64_t& count, const Json& value) {
      if (token_count(value) > 0) count = token_count(value);
    };
    update(usage.input_tokens, member(report, "input_tokens"));
    update(usage.output_tokens, member(report, "output_tokens"));
    update(usage.cache_read_tokens, member(report, "cache_read_input_tokens"));
    update(usage.cache_write_tokens, member(report, "cache_creation_input_tokens"));
    update(usage.reasoning_tokens, member(member(report, "output_tokens_details"), "thinking_tokens"));
    reply_.set_usage(usage);
  }

  void on_block(int64_t wire_index, const Json& block) {
    const std::string_view type = string_of(member(block, "type"));
    reply_.end_prose();
    keep(sizeof(OpenBlock));
    OpenBlock& open = blocks_.emplace_back(wire_index, next_block());
    if (type == "text") {
      reply_.add_text(string_of(member(block, "text")));
    } else if (type == "thinking") {
      open.kind = OpenBlock::Kind::thinking;
      add_thinking(open, block);
    } else if (type == "redacted_thinking") {
      open.redacted = string_of(member(block, "data"));
      keep(open.redacted.size());
    } else if (type == "tool_use") {
      // Arguments that come whole leave nothing for fragments to add.
      const std::string whole = arguments_of(member(block, "input"));
      const bool streams = whole.empty() || whole == "{}";
      if (streams) open.kind = OpenBlock::Kind::call;
      reply_.add_to_tool_call(reply_.open_tool_call(), string_of(member(block, "id")), string_of(member(block, "name")),
                              streams ? "" : whole);
    }
  }

  void add_thinking(OpenBlock& open, const Json& piece) {
    const std::string_view thinking = string_of(member(piece, "thinking"));
    const std::string_view signature = string_of(member(piece, "signature"));
    reply_.add_reasoning(thinking);
    open.thinking += thinking;
    open.signature += signature;
    keep(signature.size());
  }

  void on_delta(const Json& index, const Json& delta) {
    if (const Json& text = member(delta, "text"); text.is_string()) {
      reply_.add_text(string_of(text));
      return;
    }
    const auto open = std::find_if(blocks_.rbegin(), blocks_.rend(), [&](const OpenBlock& block) {
      return !index.is_number() || block.wire_index == integer_of(index);
    });
    if (open == blocks_.rend()) return;
    if (open->kind == OpenBlock::Kind::thinking) add_thinking(*open, delta);
    if (open->kind == OpenBlock::Kind::call)
      reply_.add_to_tool_call(open->block, "", "", arguments_of(member(delta, "partial_json")));
  }

  void seal() {
    passback_.thinking_blocks.clear();
    for (const OpenBlock& open : blocks_) {
      if (!open.redacted.empty()) {
        passback_.thinking_blocks.push_back({open.block, {{"type", "redacted_thinking"}, {"data", open.redacted}}});
      } else if (!open.signature.empty()) {
        passback_.thinking_blocks.push_back(
            {open.block, {{"type", "thinking"}, {"thinking", open.thinking}, {"signature", open.signature}}});
      }
    }
  }

  std::vector<OpenBlock> blocks_;
};

std::unique_ptr<EncodedHistory> history(const Target& target) { return std::make_unique<History>(target); }
std::unique_ptr<StreamReader> reader(ReplyWriter& reply) { return std::make_unique<Reader>(reply); }

}  // namespace

const Protocol messages_protocol{"/messages", true, head, tail, history, reader};

}  // namespace dsh::providers
