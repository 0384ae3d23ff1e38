#include "apps/acp/updates.h"

#include <algorithm>

#include "apps/acp/content.h"
#include "base/os/system.h"
#include "base/text.h"
#include "plugins/agent/retry.h"
#include "plugins/compaction/events.h"
#include "plugins/shell/live_output.h"
#include "plugins/todo/todo.h"

namespace dsh::acp {
namespace {

constexpr std::string_view message_chunk = "agent_message_chunk";
constexpr std::string_view thought_chunk = "agent_thought_chunk";
constexpr size_t max_prose_bytes = 16 << 10;
// Each update replaces a call's content, so all of this is sent every time.
constexpr size_t max_live_output_bytes = 8 << 10;

struct SessionUpdate {
  static constexpr std::string_view method = "session/update";
  std::string session_id;
  Json update;

  void describe(Fields& fields) {
    fields.required("sessionId", session_id);
    fields.required("update", update);
  }
};

JsonObject plan_of(const std::vector<Todo>& todos) {
  JsonArray entries;
  for (const Todo& todo : todos)
    entries.push_back(JsonObject{{"content", todo.content}, {"priority", "medium"}, {"status", name_of(todo.status)}});
  return {{"entries", std::move(entries)}};
}

}  // namespace

void Updates::send(std::string_view kind, JsonObject fields) {
  flush_prose();
  fields["sessionUpdate"] = kind;
  peer_.notify(SessionUpdate{session_id_, std::move(fields)});
}

void Updates::send_chunk(std::string_view kind, std::string_view message_id, JsonObject content) {
  send(kind, {{"messageId", message_id}, {"content", std::move(content)}});
}

// The blank lines are for editors that join all chunks, whatever their ids.
void Updates::say(std::string_view words) {
  if (words.empty()) return;
  const std::string shown = words.contains('\n') ? fenced(words) : std::string(words);
  send_chunk(message_chunk, os::random_uuid(), text_block(fmt::format("\n\n{}\n\n", shown)));
}

void Updates::warn(std::string_view words) {
  abilities_.notices ? send("notice", {{"severity", "warning"}, {"title", words}}) : say(words);
}

void Updates::show(const SessionEvent& event) {
  if (const auto* streamed = event.as<logged::AssistantChunk>()) return show_chunk(streamed->chunk, event.seq);
  flush_prose();
  if (event.as<logged::StepStart>()) {
    follows_reply_ = true;
    reply_id_.clear();
  } else if (const auto* output = event.as<logged::ToolOutput>()) {
    add_output(output->call_id, output->skipped_bytes > 0 ? "\n…\n" + output->text : output->text);
  } else if (const auto* retry = event.as<logged::Retry>()) {
    const std::string why = text::one_line(retry->failure.error.message, 300);
    // What was streamed cannot be taken back.
    reply_id_.empty() ? warn(fmt::format("Trying the request again: {}", why))
                      : say(fmt::format("That reply broke off, and starts again: {}", why));
    reply_id_.clear();
  } else {
    show_either_way(event);
  }
}

void Updates::start_over() {
  follows_reply_ = false;
  reply_id_.clear();
  prose_.clear();
  calls_.clear();
}

void Updates::replay(const SessionEvent& event) {
  if (event.type == "command/run") {
    const Json data = to_json(event.data);
    const std::string line = fmt::format("/{} {}", string_of(member(data, "name")), string_of(member(data, "args")));
    send_chunk("user_message_chunk", string_of(member(data, "commandId")), text_block(text::trim(line)));
  } else if (event.type == "command/done") {
    say(string_of(member(to_json(event.data), "text")));
  } else if (const auto* end = event.as<logged::TurnEnd>(); end && end->reason.error) {
    say("The turn failed: " + end->reason.error->error.message);
  } else {
    show_either_way(event);
  }
}

void Updates::show_either_way(const SessionEvent& event) {
  if (event.replaces) return;
  if (const auto* reply = event.as<logged::AssistantMessage>()) {
    if (reply_id_.empty()) show_reply(reply->message);
  } else if (const auto* call = event.as<logged::ToolCall>()) {
    start_call(call->call, event.seq);
  } else if (const auto* result = event.as<logged::ToolResult>()) {
    end_call(*result);
  } else if (const auto* list = event.as<logged::TodoWrite>()) {
    send("plan", plan_of(list->todos));
  } else if (const auto* start = event.as<logged::CompactionStart>(); start && abilities_.compaction) {
    send("compaction_update", {{"compactionId", start->of.id}, {"status", "in_progress"}});
  } else if (const auto* end = event.as<logged::CompactionEnd>(); end && abilities_.compaction) {
    JsonObject fields{{"compactionId", end->of.id}, {"status", end->error.empty() ? "completed" : "failed"}};
    if (!end->error.empty()) fields["error"] = end->error;
    send("compaction_update", std::move(fields));
  }
}

void Updates::show_chunk(const Chunk& chunk, Seq seq) {
  if (!follows_reply_) return;
  if (const auto* words = std::get_if<TextDelta>(&chunk)) add_prose(message_chunk, words->text, seq);
  if (const auto* thought = std::get_if<ReasoningDelta>(&chunk)) add_prose(thought_chunk, thought->text, seq);
}

void Updates::add_prose(std::string_view kind, std::string_view delta, Seq seq) {
  if (kind != prose_kind_ || prose_.size() >= max_prose_bytes) flush_prose();
  if (reply_id_.empty()) reply_id_ = fmt::format("reply-{}", seq);
  prose_kind_ = kind;
  prose_ += delta;
  if (!prose_timer_.pending()) prose_timer_.set(Millis(0), [this] { flush_prose(); });
}

void Updates::flush_prose() {
  if (!prose_.empty()) send_chunk(prose_kind_, reply_id_, text_block(std::exchange(prose_, {})));
}

void Updates::show_reply(const Message& reply) {
  for (const Block& block : reply.content) {
    if (const auto* words = std::get_if<TextBlock>(&block))
      send_chunk(message_chunk, reply.id, text_block(words->text));
    if (const auto* thought = std::get_if<ReasoningBlock>(&block))
      send_chunk(thought_chunk, reply.id, text_block(thought->text));
  }
}

std::string Updates::id_of_call(std::string_view call_id) const {
  const auto call = std::ranges::find(calls_, call_id, &OpenCall::call_id);
  return call == calls_.end() ? std::string(call_id) : call->id;
}

void Updates::start_call(const ToolCallBlock& call, Seq seq) {
  Json arguments = parse_json(call.arguments).value_or(Json(call.arguments));
  const CallView view = view_of_call(call.name, arguments, cwd_);
  const OpenCall& open =
      calls_.emplace_back(call.id, fmt::format("call-{}", seq), "", view.change || !view.plan.empty());
  JsonObject fields = call_fields(open.id, call.name, view, std::move(arguments));
  fields["status"] = "in_progress";
  if (open.has_content)
    fields["content"].emplace_array().push_back(view.change ? diff_item(*view.change) : markdown_item(view.plan));
  send("tool_call", std::move(fields));
}

void Updates::add_output(std::string_view call_id, std::string_view output) {
  const auto call = std::ranges::find(calls_, call_id, &OpenCall::call_id);
  if (call == calls_.end()) return;
  call->output = std::string(text::tail(call->output.append(output), max_live_output_bytes));
  JsonObject fields{{"toolCallId", call->id}};
  fields["content"].emplace_array().push_back(verbatim_item(call->output));
  send("tool_call_update", std::move(fields));
}

void Updates::end_call(const logged::ToolResult& result) {
  for (const ToolResultBlock* block : blocks_of<ToolResultBlock>(result.message.content)) {
    const auto call = std::ranges::find(calls_, block->call_id, &OpenCall::call_id);
    if (call == calls_.end()) continue;  // It was never started.
    JsonArray content;
    for (const FileDiff& diff : changes_in(result.meta)) content.push_back(diff_item(diff));
    if (block->is_error || (content.empty() && !call->has_content))
      content.push_back(verbatim_item(text_of(block->content)));
    JsonObject fields{{"toolCallId", call->id}, {"status", block->is_error ? "failed" : "completed"}};
    if (!content.empty()) fields["content"] = std::move(content);
    calls_.erase(call);
    send("tool_call_update", std::move(fields));
  }
}

}  // namespace dsh::acp
