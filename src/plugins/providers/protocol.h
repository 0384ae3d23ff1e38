// What a wire protocol gives the HTTP adapter. A request's body is its head, then the history's bytes, then its tail.
#pragma once

#include <functional>

#include "plugins/llm/reply.h"
#include "plugins/llm/strict_history.h"
#include "plugins/providers/passback.h"
#include "plugins/providers/profile.h"

namespace dsh::providers {

class StreamReader;

// Whom a request is for. All but the tail and the history follow from this and the header.
struct Target {
  std::shared_ptr<const Route> route;
  std::shared_ptr<const ModelProfile> model;
  std::optional<Efforts::Level> effort;  // Nothing leaves it to the provider.
  bool alternating = false;              // Its chat template needs roles to take turns.
  bool summaries = true;                 // The account may see summaries of the reasoning.

  bool operator==(const Target&) const = default;
  const Compat& compat() const { return model->compat; }
  bool thinking() const { return effort && effort->first != Effort::off; }
  CacheRetention cache_retention() const;
  // Anthropic's marker, or null.
  Json cache_control() const;
};

// Encodes each message once, however many requests carry it.
class EncodedHistory : private StrictWriter {
 public:
  EncodedHistory(Target target, bool images_in_results);

  const Target& target() const { return target_; }
  // Without `sealed`, its signed reasoning is left out.
  void add(const Message& message, const StringMap<Part>& images, bool sealed);
  size_t message_count() const { return message_count_; }
  // The messages, each led by a comma: the bytes that it shares with other histories, and then its own.
  using Bytes = std::array<std::string_view, 2>;
  Bytes settled();
  // A history that goes on from here. Nothing more may be added to this one.
  std::unique_ptr<EncodedHistory> branch();
  // The size of prose that would take about as many tokens.
  int64_t weight() const { return std::ssize(bytes_) + (shared_ ? std::ssize(*shared_) : 0) - weightless_bytes_; }
  bool has_seals() const { return has_seals_; }

 protected:
  bool is_own(const Message& message) const;
  // Empty for another model's message, whose signatures this one would refuse.
  Passback passback_of(const Message& message) const;
  // Visits an assistant message in its first order. A block's index is that in `original`.
  void in_order(const Message& original, std::string_view text, std::span<const ToolCallBlock> calls,
                std::span<const Sealed> seals, const std::function<void(size_t index, std::string_view text)>& on_text,
                const std::function<void(size_t index, const ToolCallBlock& call)>& on_call);

  // Writes a comma, unless an array has just been opened, and then `opening`.
  void next(std::string_view opening);
  void add_member(std::string_view key, std::string_view text);
  void add_sealed(const Json& value);
  // A JSON string: `prefix`, then the image in base64.
  void add_image(std::string_view prefix, const Part& image);
  void add_data_url(const Part& image);
  // Under alternation, takes back the last message if it was the user's too, and returns the parts of both.
  Parts joined_to_last_input(Parts parts);

  std::string bytes_;

 private:
  struct LastInput {
    Parts parts;
    size_t start = 0;
    int64_t weightless_bytes = 0;
  };

  virtual std::unique_ptr<EncodedHistory> copy() const = 0;
  void add_assistant(const Message& original, std::string_view text, std::span<const ToolCallBlock> calls) final;
  virtual void write_assistant(const Message& original, std::string_view text,
                               std::span<const ToolCallBlock> calls) = 0;

  Target target_;
  std::shared_ptr<const std::string> shared_;  // Comes before `bytes_`.
  StrictHistory strict_;
  std::optional<LastInput> last_input_;
  size_t message_count_ = 0;
  int64_t weightless_bytes_ = 0;
  bool sealed_ = true;
  bool has_seals_ = false;
};

struct Ending {
  std::optional<int64_t> max_tokens;  // Always set for a protocol that needs it.
  std::string_view conversation;      // The same for requests that share a prefix.
};

struct Protocol {
  std::string_view path;
  bool needs_output_limit;
  // Ends inside the array of messages.
  std::string (*head)(const RequestHeader& header, const Target& target);
  // The members that follow that array.
  JsonObject (*tail)(const Ending& ending, const Target& target);
  std::unique_ptr<EncodedHistory> (*history)(const Target& target);
  std::unique_ptr<StreamReader> (*reader)(ReplyWriter& reply);
};

extern const Protocol chat_protocol;
extern const Protocol responses_protocol;
extern const Protocol messages_protocol;

// `options` as JSON text, left open after `"key":[`.
std::string opening(JsonObject options, std::string_view key);

}  // namespace dsh::providers
