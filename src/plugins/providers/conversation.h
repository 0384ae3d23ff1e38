// What the adapter keeps of one history from request to request: its bytes, and how many tokens they came to.
#pragma once

#include "base/turnstile.h"
#include "kernel/context.h"
#include "plugins/providers/protocol.h"

namespace dsh::providers {

class Conversation {
 public:
  // The one in a transcript's `encoded`, which is made if need be.
  static Conversation& kept_in(std::any& cache);

  // Encodes what is new in `transcript`, and returns all the messages.
  Task<EncodedHistory::Bytes> update(const Context& ctx, const Protocol& protocol, const Target& target,
                                     const Transcript& transcript);
  int64_t weight() const { return history_->weight(); }
  // Leaves the signed reasoning so far out of later requests. Returns whether there was any.
  bool drop_seals();

  void note_count(int64_t weight, int64_t tokens);
  // Whether a server that counted so few tokens cannot have read it all.
  static bool seems_cut(int64_t weight, int64_t tokens);
  // True once, for all the conversations that share a start.
  bool first_cut();
  int64_t most_tokens(int64_t weight) const;
  // How much output to ask for, at most.
  int64_t room(int64_t weight, int64_t window) const;

  static constexpr int64_t least_output_tokens = 256;

 private:
  Task<std::unique_ptr<EncodedHistory>> begin(const Context& ctx, const Protocol& protocol, const Target& target) const;
  int64_t estimate(int64_t weight, int64_t bytes_per_token) const;

  std::shared_ptr<const Transcript> shared_start_;
  std::shared_ptr<Turnstile> branching_;  // Of a shared start, whose encoding can suspend.
  std::unique_ptr<EncodedHistory> history_;
  std::string model_;
  size_t sealed_from_ = 0;
  bool told_of_cut_ = false;
  int64_t counted_weight_ = 0;  // Of the last request for which the server gave a token count.
  int64_t counted_tokens_ = 0;
};

}  // namespace dsh::providers
