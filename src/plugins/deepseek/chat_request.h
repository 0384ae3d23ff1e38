// Request bodies for Chat Completions: `head`, then the history's bytes, then `tail`.
#pragma once

#include "plugins/llm/request.h"
#include "plugins/llm/strict_history.h"

namespace dsh::chat {

// Up to and including the system message.
std::string encode_head(const RequestHeader& header, Effort effort);
std::string encode_tail(int64_t max_tokens);

// What the encoding of a history depends on.
struct Dialect {
  std::string provider;
  bool thinking = false;
  bool alternating = false;  // See StrictHistory.

  bool operator==(const Dialect&) const = default;
};

// Encodes each message once, however many requests carry it.
class EncodedHistory : private StrictWriter {
 public:
  explicit EncodedHistory(Dialect dialect) : dialect_(std::move(dialect)), strict_(dialect_.alternating) {}

  const Dialect& dialect() const { return dialect_; }
  // Catches up with `transcript`, and returns the messages, each led by a comma.
  std::string_view update(const Transcript& transcript);

 private:
  void add_text(Role role, std::string_view text) override;
  void add_assistant(const Message& original, std::string_view text, std::span<const ToolCallBlock> calls) override;
  void add_result(std::string_view call_id, std::string_view text) override;
  void add_member(std::string_view key, std::string_view text);

  Dialect dialect_;
  StrictHistory strict_;
  size_t encoded_count_ = 0;
  std::string bytes_;
};

}  // namespace dsh::chat
