// The values of the tools that control subagents, which a team's tools of the same names share.
#pragma once

#include "plugins/subagents/subagents.h"

namespace dsh::subagents {

struct Sent {
  std::string message_id;

  static std::string render(const Sent& /*sent*/) { return "Sent."; }
  void describe(Fields& fields) { fields.required("messageId", message_id); }
};

struct Interrupted {
  bool accepted = false;

  static std::string render(const Interrupted& value) {
    return value.accepted ? "Stopping it." : "It was not at work.";
  }
  void describe(Fields& fields) { fields.required("accepted", accepted); }
};

// To one of the caller's children.
Task<Sent> send_message(Subagents& subagents, Agent& caller, std::string target, std::string text, Stop stop);

}  // namespace dsh::subagents
