// The part of an event that is searched.
#pragma once

#include "plugins/session/event.h"

namespace dsh {

// Whether the model still sees an event, once saw it, or never did.
enum class EventSurface : uint8_t { current, shadowed, log_only };
constexpr auto names_of(EventSurface /*tag*/) {
  return std::to_array<std::string_view>({"current", "shadowed", "log-only"});
}

// `current` holds the seqs of the session's surface.
EventSurface surface_of(Seq seq, bool on_surface, std::span<const Seq> current);

struct EventText {
  Seq seq = 0;
  int64_t time = 0;
  std::string type;
  bool on_surface = false;
  std::string text;

  // The text is empty for chunks, reasoning, bookkeeping, and the standing context that every session repeats.
  static EventText of(const SessionEvent& event);

  void describe(Fields& fields) {
    fields.required("seq", seq);
    fields.required("time", time);
    fields.required("type", type);
    fields.sparse("onSurface", on_surface);
    fields.required("text", text);
  }
};

struct Range {
  int64_t least = INT64_MIN;
  int64_t most = INT64_MAX;

  bool holds(int64_t value) const { return value >= least && value <= most; }
};

// An empty list accepts anything.
struct EventFilter {
  Range seqs;
  Range times;
  std::vector<std::string> types;
  std::vector<EventSurface> surfaces;

  bool accepts(const EventText& event, std::span<const Seq> current) const;
};

}  // namespace dsh
