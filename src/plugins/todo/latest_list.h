// The projection of a session's to-do list.
#pragma once

#include "plugins/session/core_events.h"
#include "plugins/todo/todo.h"

namespace dsh {

// The model knows its list from its own last call, until a compaction takes that away.
struct LatestList : logged::TodoWrite {
  static constexpr std::string_view key = "todos/1";

  bool compacted = false;

  void apply(const SessionEvent& event) {
    if (const auto* written = event.as<logged::TodoWrite>()) *this = {*written};
    compacted = compacted || (event.replaces && event.as<logged::UserMessage>());
  }
  void describe(Fields& fields) {
    TodoWrite::describe(fields);
    fields.required("compacted", compacted);
  }
};

}  // namespace dsh
