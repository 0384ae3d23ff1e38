// The `tokenMeter` service: how full a session's context window is.
#pragma once

#include "plugins/agent/agent.h"

namespace dsh {

// With no tokenizer at hand: four ASCII characters, or one other, make a token.
int64_t estimate_tokens(std::string_view text);
int64_t estimate_tokens(const Message& message);
int64_t estimate_tokens(const RequestHeader& header);

struct ContextUse {
  int64_t tokens = 0;  // Of the next request: the provider's last count, plus an estimate of what came since.
  std::optional<int64_t> window;
  double scale = 1;  // The provider's tokens for each estimated one.

  int64_t scaled(int64_t estimate) const { return static_cast<int64_t>(static_cast<double>(estimate) * scale); }
};

class TokenMeter {
 public:
  static constexpr std::string_view key = "tokenMeter";
  virtual ~TokenMeter() = default;

  // Costs what was added since the last call.
  virtual Task<ContextUse> measure(Agent& agent) = 0;
};

}  // namespace dsh
