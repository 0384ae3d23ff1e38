// The log keeps what happened; a strict server takes only what is well formed. This turns one into the other, a
// message at a time, and never changes what it has already given out, so requests stay prefixes of each other.
#pragma once

#include <unordered_set>

#include "plugins/llm/message.h"

namespace dsh {

// A piece of a message or result: text that is not blank, or an image in base64.
struct Part {
  std::string data;
  std::string image_type;  // Empty for text.

  bool is_image() const { return !image_type.empty(); }
};
using Parts = std::vector<Part>;

// The text among `parts`, with a blank line between them.
std::string text_of(const Parts& parts);

// Words that stand in for an image, such as `[Image a.png, 800x600, is left out: <why>]`.
std::string image_placeholder(const Attachment& image, std::string_view why);

// What an adapter's encoder receives.
class StrictWriter {
 public:
  virtual ~StrictWriter() = default;

  // A user or system message, of one part at least.
  virtual void add_input(Role role, Parts parts) = 0;
  // Has text or calls. The calls' ids are unique, their names legal and their arguments JSON objects.
  virtual void add_assistant(const Message& original, std::string_view text, std::span<const ToolCallBlock> calls) = 0;
  // Each call gets exactly one, before any other message. The first part is text.
  virtual void add_result(const ToolCallBlock& call, Parts parts, bool is_error) = 0;
};

struct HistoryRules {
  bool images_in_results = true;      // Otherwise they follow the results, in a user message.
  bool answer_after_results = false;  // A user message cannot follow a result, as in some chat templates.
};

class StrictHistory {
 public:
  explicit StrictHistory(HistoryRules rules) : rules_(rules) {}

  // `images` has what to send for each of the message's attachments, by id. A `foreign` message is another model's.
  void add(const Message& message, const StringMap<Part>& images, bool foreign, StrictWriter& out);
  // Call before sending: answers the calls that still have no result.
  void settle(StrictWriter& out);

 private:
  struct OpenCall {
    std::string logged_id;
    ToolCallBlock sent;  // Without its arguments.
  };

  ToolCallBlock mended(const ToolCallBlock& call, bool foreign);
  void add_result(const ToolResultBlock& result, const StringMap<Part>& images, StrictWriter& out);

  HistoryRules rules_;
  bool after_result_ = false;
  std::unordered_set<std::string> sent_ids_;
  std::vector<OpenCall> open_calls_;
  std::vector<std::pair<Role, Parts>> held_back_;  // Messages that came between a call and its result.
};

// The images of a message, with those in its tool results.
std::vector<const Attachment*> images_of(const Message& message);

}  // namespace dsh
