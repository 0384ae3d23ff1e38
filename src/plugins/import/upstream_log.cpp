#include "plugins/import/upstream_log.h"

#include <algorithm>

#include "base/text.h"
#include "plugins/session/records.h"

namespace dsh::import {
namespace {

constexpr int64_t newest_format = 4;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

JsonObject* object_at(JsonObject* parent, std::string_view key) {
  Json* value = parent ? parent->if_contains(key) : nullptr;
  return value ? value->if_object() : nullptr;
}

void convert_blocks(Json& content) {
  if (!content.is_array()) return;
  for (Json& block : content.get_array()) {
    const std::string type(string_of(member(block, "type")));
    if (type == "tool-result") convert_blocks(block.get_object()["content"]);
    if (is_one_of(type, {"text", "reasoning", "tool-call", "tool-result", "image"})) continue;
    block = JsonObject{
        {"type", "text"},
        {"text", fmt::format("[A block that was not imported: {}]", text::one_line(to_json_text(block), 500))}};
  }
}

void convert_message(JsonObject* message) {
  if (!message) return;
  JsonObject& keys = *message;
  if (keys["role"] == "tool") {
    const JsonObject result{{"type", "tool-result"},
                            {"toolCallId", member(keys, "toolCallId")},
                            {"content", member(keys, "content")},
                            {"isError", member(keys, "isError") == true}};
    keys["content"].emplace_array().emplace_back(result);
    keys["role"] = "user";
  }
  convert_blocks(keys["content"]);
  JsonObject* source = object_at(message, "source");
  if (!source) return;
  source->erase("replayState");  // It is private to upstream's adapters.
  if ((*source)["kind"] != "compact-checkpoint") return;
  (*source)["kind"] = "plugin";
  (*source)["plugin"] = "compact";
}

void convert_data(std::string_view type, JsonObject* data) {
  if (!data) return;
  if (type == "user/message") convert_message(data);
  if (type == "assistant/message" || type == "tool/result") convert_message(object_at(data, "message"));
  if (type == "agent/inbox/spliced" && (*data)["inserted"].is_array()) {
    for (Json& message : (*data)["inserted"].get_array()) convert_message(message.if_object());
  }
  if (JsonObject* reason = object_at(data, "reason"); reason && type == "turn/end") {
    if (!from_json<TurnOutcome>(*reason)) *reason = {{"kind", "interrupted"}};
  }
  if (JsonObject* config = object_at(object_at(data, "header"), "config")) {
    if (!from_json<Effort>((*config)["reasoningEffort"])) config->erase("reasoningEffort");
  }
}

// Later releases write a run of seqs as a pair.
void expand_sources(JsonObject& record, Seq seq) {
  Json* sources = record.if_contains("sourceEventSeqs");
  if (!sources) return;
  JsonArray all;
  for (const Json& item : array_of(*sources)) {
    const JsonArray& pair = array_of(item);
    const Seq last = std::min(integer_of(pair.empty() ? item : pair.back()), seq);
    for (Seq source = std::max<Seq>(integer_of(pair.empty() ? item : pair.front()), 0);
         source <= last && std::ssize(all) < seq; ++source)
      all.emplace_back(source);
  }
  *sources = std::move(all);
}

}  // namespace

Result<SessionHeader> convert_header(const Json& record) {
  if (member(record, "type") != "session" || !member(record, "id").is_string())
    return fail("DAMAGED", "it is not a session log");
  if (const int64_t version = integer_of(member(record, "version")); version > newest_format)
    return fail("UNSUPPORTED_FORMAT", "it has upstream's format {}, and this release imports up to {}", version,
                newest_format);
  const auto text_at = [&](std::string_view key) { return std::string(string_of(member(record, key))); };
  // Without `origin`: its parent's log does not name a subagent as ours do, so as one it would be in no list or tree.
  SessionHeader header{.id = text_at("id"),
                       .created_at = integer_of(member(record, "createdAt")),
                       .cwd = text_at("cwd"),
                       .parent_session = text_at("parentSession"),
                       .delegation_depth = static_cast<int>(integer_of(member(record, "delegationDepth")))};
  if (member(record, "seedLength").is_number()) header.seed_length = integer_of(member(record, "seedLength"));
  if (text_at("agentPreset") == "minimal") header.agent_preset = "minimal";  // Upstream's others are not ours.
  return header;
}

Result<> Converter::place(JsonObject& record, bool is_ours) {
  const Json op = record["surfaceOp"];
  record.erase("surfaceOp");
  if (op.is_null()) return {};
  if (is_ours) record["surfaceOp"] = "append";
  auto first = surface_.end();
  if (op.is_object()) {
    const auto end_at = [&](const char* key, const char* later_key) {
      return integer_of(member(op, member(op, key).is_null() ? later_key : key));
    };
    first = std::ranges::find(surface_, end_at("start", "startSeq"), &Node::seq);
    const auto last = std::ranges::find(first, surface_.end(), end_at("end", "endSeq"), &Node::seq);
    if (last == surface_.end()) return fail("DAMAGED", "it replaces messages that are not there");
    std::vector<Node> ours;
    std::copy_if(first, last + 1, std::back_inserter(ours), [](const Node& node) { return node.is_ours; });
    if (!ours.empty() && !is_ours) return fail("DAMAGED", "a system message replaces part of the conversation");
    if (!ours.empty()) record["surfaceOp"] = to_json(Replacement{.start = ours.front().seq, .end = ours.back().seq});
    first = surface_.erase(first, last + 1);
  }
  surface_.insert(first, {integer_of(record["seq"]), is_ours});
  return {};
}

Result<> Converter::convert(std::string_view line, Seq& next, std::vector<SessionEvent>& out) {
  if (text::trim(line).empty()) return {};
  Json parsed = DSH_TRY(parse_json(line));
  if (!member(parsed, "seq").is_number()) return read_batch(line, next, out);  // Packed chunks are the same as ours.
  JsonObject& record = parsed.get_object();
  const std::string type(string_of(record["type"]));
  const Seq seq = integer_of(record["seq"]);
  if (seq != next) return fail("DAMAGED", "event {} is missing", next);
  const bool is_message = is_one_of(type, {"user/message", "assistant/message", "tool/result"});
  expand_sources(record, seq);
  convert_data(type, object_at(&record, "data"));
  DSH_TRY(place(record, is_message));

  Result<SessionEvent> event = from_json<SessionEvent>(parsed);
  if (!event && is_one_of(type, {"assistant/chunk", "request/header", "request/context"})) {
    record["type"] = "upstream/" + type;  // A resume does without these.
    event = from_json<SessionEvent>(parsed);
  }
  if (!event) return fail("DAMAGED", "event {}, a {}, cannot be read: {}", seq, type, event.error().message);
  event->ignorable = event->data.get<Json>() != nullptr;
  if (type == "session/end-seed" && member(record["data"], "inherited") == true) inherited_ = seq;
  out.push_back(std::move(*event));
  ++next;
  return {};
}

}  // namespace dsh::import
