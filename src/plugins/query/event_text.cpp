#include "plugins/query/event_text.h"

#include <algorithm>

#include "plugins/session/records.h"

namespace dsh {
namespace {

void append_strings(const Json& value, std::string& out) {
  if (value.is_string()) out.append(out.empty() ? "" : "\n").append(string_of(value));
  for (const Json& item : array_of(value)) append_strings(item, out);
  if (!value.is_object()) return;
  for (const auto& entry : value.get_object()) append_strings(entry.value(), out);
}

bool is_standing_context(const Source& source) {
  const Json* form = source.details.if_contains("form");
  const bool is_summary = source.plugin == "compact" || source.kind == "compact-checkpoint";
  return !is_summary && form && (*form == "instructions" || *form == "catalog" || *form == "snapshot");
}

std::string searchable_text(const SessionEvent& event) {
  std::string text;
  if (const auto* prompt = event.as<logged::UserMessage>()) {
    if (!is_standing_context(prompt->message.source)) text = text_of(prompt->message.content);
  } else if (const auto* reply = event.as<logged::AssistantMessage>()) {
    text = text_of(reply->message.content);
  } else if (const auto* start = event.as<logged::ToolCall>()) {
    text = start->call.name;
    append_strings(parse_json(start->call.arguments).value_or(Json(start->call.arguments)), text);
  } else if (const auto* result = event.as<logged::ToolResult>()) {
    for (const ToolResultBlock* block : blocks_of<ToolResultBlock>(result->message.content))
      text += text_of(block->content);
    if (result->error) text += '\n' + result->error->code;
  } else if (const auto* end = event.as<logged::TurnEnd>()) {
    if (end->reason.error) text = end->reason.error->error.message;
  } else if (event.type == "session/title") {
    append_strings(member(data_as_json(event), "title"), text);
  } else if (event.type == "todo/write") {
    append_strings(data_as_json(event), text);
  }
  return text;
}

}  // namespace

EventSurface surface_of(Seq seq, bool on_surface, std::span<const Seq> current) {
  if (!on_surface) return EventSurface::log_only;
  return std::ranges::find(current, seq) != current.end() ? EventSurface::current : EventSurface::shadowed;
}

EventText EventText::of(const SessionEvent& event) {
  return {event.seq, event.time, event.type, event.on_surface, searchable_text(event)};
}

bool EventFilter::accepts(const EventText& event, std::span<const Seq> current) const {
  return seqs.holds(event.seq) && times.holds(event.time) &&
         (types.empty() || std::ranges::count(types, event.type) > 0) &&
         (surfaces.empty() || std::ranges::count(surfaces, surface_of(event.seq, event.on_surface, current)) > 0);
}

}  // namespace dsh
