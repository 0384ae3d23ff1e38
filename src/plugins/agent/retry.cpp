#include "plugins/agent/retry.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "kernel/plugin.h"
#include "plugins/agent/events.h"

namespace dsh {

int64_t backoff_ms(const Backoff& backoff, int retries) {
  std::random_device entropy;
  const double jitter = std::uniform_real_distribution(-backoff.jitter_ratio, backoff.jitter_ratio)(entropy);
  const double delay = std::ldexp(backoff.initial_delay_ms, std::min(retries, 30)) * (1 + jitter);
  return std::llround(std::min<double>(delay, backoff.max_delay_ms));
}

namespace {

Task<ErrorAction> retry_if_allowed(RequestError& event, Next<ErrorAction> next) {
  const RetryPolicy& policy = event.retry_policy;
  Failure& failure = event.failure;
  const bool bounded = policy.mode == RetryMode::normal;
  if (bounded &&
      (event.retries >= policy.max_retries || std::ranges::count(policy.retryable_codes, failure.error.code) == 0)) {
    co_return co_await next();
  }
  const int64_t delay = failure.retry_after_ms.value_or(backoff_ms(policy.backoff, event.retries));
  if (bounded && failure.retry_after_ms > policy.max_retry_after_ms) {
    failure.error.message +=
        fmt::format("; it asks for a wait of {} s, so continue the session after that", delay / 1000);
    co_return co_await next();
  }
  event.agent.session().append(logged::Retry{event.at, event.provider, event.retries + 1,
                                             bounded ? std::optional(policy.max_retries) : std::nullopt, delay,
                                             failure});
  // Even without a delay this yields, so that an endless policy can be cancelled.
  co_await sleep_for(Millis(delay), event.stop);
  co_return {Recovery::retry};
}

void apply(Context& ctx) { ctx.on<RequestError>(retry_if_allowed); }

}  // namespace

Plugin llm_retry_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
