// The log keeps what happened; a strict server takes only what is well formed. This turns one into the other, a
// message at a time, and never changes what it has already given out, so requests stay prefixes of each other.
#pragma once

#include <unordered_set>

#include "plugins/llm/message.h"

namespace dsh {

// What an adapter's encoder receives.
class StrictWriter {
 public:
  virtual ~StrictWriter() = default;

  // A user or system message.
  virtual void add_text(Role role, std::string_view text) = 0;
  // Has text or calls. The calls' ids are unique, their names legal and their arguments JSON objects.
  virtual void add_assistant(const Message& original, std::string_view text, std::span<const ToolCallBlock> calls) = 0;
  // Each call gets exactly one, before any other message. The text is not empty.
  virtual void add_result(std::string_view call_id, std::string_view text) = 0;
};

class StrictHistory {
 public:
  // With `alternating`, a user message follows only an assistant's, as some chat templates demand.
  explicit StrictHistory(bool alternating) : alternating_(alternating) {}

  void add(const Message& message, StrictWriter& out);
  // Call before sending: answers the calls that still have no result.
  void settle(StrictWriter& out);

 private:
  struct OpenCall {
    std::string logged_id;
    std::string sent_id;
  };

  ToolCallBlock mended(const ToolCallBlock& call);
  void add_result(const ToolResultBlock& result, StrictWriter& out);

  bool alternating_;
  bool answer_due_ = false;  // The last message given out was a user's or a result.
  std::unordered_set<std::string> sent_ids_;
  std::vector<OpenCall> open_calls_;
  std::vector<std::pair<Role, std::string>> held_back_;  // Messages that came between a call and its result.
};

}  // namespace dsh
