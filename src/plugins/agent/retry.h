// What `llm-retry` logs, so that front ends can show each retry.
#pragma once

#include "plugins/llm/retry_policy.h"
#include "plugins/session/core_events.h"

namespace dsh {

// The wait before the next try, with jitter.
int64_t backoff_ms(const Backoff& backoff, int retries);

}  // namespace dsh

namespace dsh::logged {

struct Retry {
  static constexpr std::string_view type = "llm/retry";
  static constexpr bool ignorable = true;

  StepId at;
  std::string provider;
  int retry = 0;
  std::optional<int> max_retries;
  int64_t delay_ms = 0;
  Failure failure;

  void describe(Fields& fields) {
    at.describe(fields);
    fields.required("provider", provider);
    fields.required("retry", retry);
    fields.optional("maxRetries", max_retries);
    fields.required("delayMs", delay_ms);
    fields.required("failure", failure);
  }
};

}  // namespace dsh::logged
