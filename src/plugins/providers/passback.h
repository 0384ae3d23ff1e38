// What a server wants back with an assistant message. Logged as the message's `replayState`.
#pragma once

#include "base/describe.h"

namespace dsh::providers {

// A signed or encrypted piece of reasoning, as it came.
struct Sealed {
  int before = 0;  // It precedes the message's block of this index.
  Json item;

  void describe(Fields& fields) {
    fields.required("before", before);
    fields.required("item", item);
  }
};

struct Passback {
  // Chat Completions
  bool plain_reasoning_key = false;     // The server says `reasoning`, not `reasoning_content`.
  std::vector<Json> reasoning_details;  // Signed or encrypted reasoning.
  StringMap<Json> call_extras;          // Each call's `extra_content`, by its position among the calls.
  // Responses
  std::vector<Sealed> reasoning_items;
  StringMap<Json> labels;  // The `id` and `phase` of each block's item, by the block's index.
  // Messages
  std::vector<Sealed> thinking_blocks;

  void describe(Fields& fields) {
    fields.sparse("plainReasoningKey", plain_reasoning_key);
    fields.sparse("reasoningDetails", reasoning_details);
    fields.sparse("callExtras", call_extras);
    fields.sparse("reasoningItems", reasoning_items);
    fields.sparse("labels", labels);
    fields.sparse("thinkingBlocks", thinking_blocks);
  }
};

}  // namespace dsh::providers
