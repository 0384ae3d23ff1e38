// When and how often a failed request is tried again. Each adapter has one in its config; `llm-retry` applies it.
#pragma once

#include "base/describe.h"

namespace dsh {

enum class RetryMode : uint8_t { normal, always };
constexpr auto names_of(RetryMode /*tag*/) { return std::to_array<std::string_view>({"normal", "always"}); }

struct Backoff {
  int initial_delay_ms = 500;
  int max_delay_ms = 10'000;
  double jitter_ratio = 0.1;

  void describe(Fields& fields) {
    fields.optional("initialDelayMs", initial_delay_ms, "The first delay; each later one doubles.").at_least(0);
    fields.optional("maxDelayMs", max_delay_ms).at_least(0);
    fields.optional("jitterRatio", jitter_ratio).between(0, 1);
  }
};

struct RetryPolicy {
  RetryMode mode = RetryMode::normal;
  int max_retries = 5;
  int max_retry_after_ms = 120'000;
  std::vector<std::string> retryable_codes{
      "EMPTY_RESPONSE", "MALFORMED_RESPONSE", "OUTPUT_LIMIT", "RATE_LIMIT",  "ROLE_ORDER",
      "SERVER",         "STREAM_CLOSED",      "TIMEOUT",      "TOOL_MARKUP", "TRANSPORT"};
  Backoff backoff;

  void describe(Fields& fields) {
    fields.optional("mode", mode, "`always` retries every failure, without limit.");
    fields.optional("maxRetries", max_retries).at_least(0);
    fields.optional("maxRetryAfterMs", max_retry_after_ms, "The longest Retry-After that is waited out.").at_least(0);
    fields.optional("retryableCodes", retryable_codes);
    fields.optional("backoff", backoff);
  }
};

}  // namespace dsh
