// What a Chat Completions server wants back with an assistant message. Logged as the message's `replayState`.
#pragma once

#include "base/describe.h"

namespace dsh::chat {

struct Passback {
  bool plain_reasoning_key = false;     // The server says `reasoning`, not `reasoning_content`.
  std::vector<Json> reasoning_details;  // Signed or encrypted reasoning.
  StringMap<Json> call_extras;          // Each call's `extra_content`, by its position in the message.

  bool empty() const { return !plain_reasoning_key && reasoning_details.empty() && call_extras.empty(); }
  void describe(Fields& fields) {
    fields.sparse("plainReasoningKey", plain_reasoning_key);
    fields.sparse("reasoningDetails", reasoning_details);
    fields.sparse("callExtras", call_extras);
  }
};

}  // namespace dsh::chat
