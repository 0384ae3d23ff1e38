#include "plugins/session/views.h"

#include <algorithm>

#include "base/text.h"
#include "plugins/session/records.h"

namespace dsh {
namespace {

constexpr size_t max_title_bytes = 80;
constexpr size_t max_logged_title_bytes = 1024;

}  // namespace

const Message* message_of(const SessionEvent& event) {
  if (const auto* data = event.as<logged::UserMessage>()) return &data->message;
  if (const auto* data = event.as<logged::AssistantMessage>()) return &data->message;
  if (const auto* data = event.as<logged::ToolResult>()) return &data->message;
  return nullptr;
}

void Surface::apply(const SessionEvent& event) {
  if (const auto* data = event.as<logged::Header>()) header = data->header;
  if (const auto* data = event.as<logged::RequestContext>()) context = *data;
  const Message* message = event.on_surface ? message_of(event) : nullptr;
  if (!message) return;

  auto place = std::ssize(seqs);
  if (event.replaces) {
    const auto first = std::ranges::find(seqs, event.replaces->start);
    if (const auto last = std::find(first, seqs.end(), event.replaces->end); last != seqs.end()) {
      place = first - seqs.begin();
      transcript = std::make_shared<Transcript>(transcript->messages);
      transcript->messages.erase(transcript->messages.begin() + place,
                                 transcript->messages.begin() + place + (last - first) + 1);
      seqs.erase(first, last + 1);
    }
  }
  seqs.insert(seqs.begin() + place, event.seq);
  transcript->messages.insert(transcript->messages.begin() + place, event.data.share(*message));
}

void Progress::apply(const SessionEvent& event) {
  next_seq = event.seq + 1;
  ends_with_seed = event.type == logged::EndSeed::type;
  if (event.type == logged::AssistantChunk::type) return;
  header_since_seed = event.type == logged::Header::type || (header_since_seed && !ends_with_seed);

  if (const auto* turn = event.as<logged::TurnStart>()) {
    at = {turn->turn, 0};
    in_turn = true;
  } else if (const auto* step = event.as<logged::StepStart>()) {
    at = {step->turn, step->step};
    in_step = true;
  } else if (event.as<logged::StepEnd>() || event.as<logged::TurnEnd>()) {
    in_step = false;
    in_turn = in_turn && event.type == logged::StepEnd::type;
    open_calls.clear();
  } else if (const auto* reply = event.as<logged::AssistantMessage>()) {
    for (const ToolCallBlock* call : blocks_of<ToolCallBlock>(reply->message.content))
      open_calls.push_back({{call->id, call->name, ""}});
  } else if (const auto* start = event.as<logged::ToolCall>()) {
    const auto open = std::ranges::find_if(
        open_calls, [&](const OpenCall& call) { return call.call.id == start->call.id && !call.started; });
    if (open != open_calls.end()) open->started = event.seq;
  } else if (const auto* result = event.as<logged::ToolResult>()) {
    const auto open = std::ranges::find_if(
        open_calls, [&](const OpenCall& call) { return call.call.id == result->message.source.call_id; });
    if (open != open_calls.end() && !event.replaces) open_calls.erase(open);
  } else if (event.data.get<Json>() && !event.ignorable && std::ranges::count(unknown_types, event.type) == 0) {
    unknown_types.push_back(event.type);
  }
}

void Inbox::apply(const SessionEvent& event) {
  if (event.as<logged::StepStart>() || event.as<logged::TurnEnd>()) claimed.clear();
  const auto* splice = event.as<logged::InboxSpliced>();
  if (!splice) return;
  std::vector<Message>& messages = splice->target == InboxTarget::next_turn ? next_turn : next_step;
  const auto first = messages.begin() + std::min<ptrdiff_t>(splice->start, std::ssize(messages));
  const auto last = first + std::min<ptrdiff_t>(splice->removed_count, messages.end() - first);
  if (splice->outcome.empty()) claimed.insert(claimed.end(), first, last);
  messages.insert(messages.erase(first, last), splice->inserted.begin(), splice->inserted.end());
}

void Summary::apply(const SessionEvent& event) {
  if (const auto* start = event.as<logged::TurnStart>()) {
    turns = start->turn;
    last_ending.reset();
  } else if (const auto* end = event.as<logged::TurnEnd>()) {
    last_ending = end->reason.kind;
  } else if (const auto* prompt = event.as<logged::UserMessage>()) {
    if (title.empty() && prompt->message.source.kind == "user")
      title = text::one_line(text_of(prompt->message.content), max_title_bytes);
  } else if (event.type == "session/title") {
    const Json data = data_as_json(event);
    title = text::one_line(string_of(member(data, "title")), max_logged_title_bytes);
  }
}

}  // namespace dsh
