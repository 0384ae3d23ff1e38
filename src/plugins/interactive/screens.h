// The `screens` service: what plugins add to a front end. They declare data, and ship no code for it.
#pragma once

#include "kernel/registry.h"
#include "plugins/tools/call_view.h"

namespace dsh {

// A tab beside the conversation that shows the latest event of one type.
struct Panel {
  std::string title;
  std::string event;
  std::string field;
  Layout layout = Layout::json;

  void describe(Fields& fields) {
    fields.required("title", title);
    fields.required("event", event, "The type of the event, such as `todo/write`.");
    fields.sparse("field", field, "The key of its data to show. By default, all of it.");
    fields.optional("layout", layout);
  }
};

struct Screens {
  static constexpr std::string_view key = "screens";

  Registry<Card> cards{"card"};     // By tool. One takes the place of a built-in card.
  Registry<Panel> panels{"panel"};  // By title.
};

}  // namespace dsh
