#include "kernel/events.h"

namespace dsh::detail {

void report_listener_failure(const Listener& listener, std::string_view event) {
  if (event == Notice::name || !listener.owner) return;
  listener.owner->notice(fmt::format("{}: its listener for {} failed: {}", listener.owner->label(), event,
                                     current_exception_error().message));
}

Task<> visit_in_order(Listeners listeners, Visit until_true) {
  if (!listeners) co_return;
  for (const auto& listener : *listeners) {
    if (!is_live(*listener)) continue;
    const Context::Hold hold(*listener->owner);
    if (co_await until_true(*listener)) break;
  }
}

Task<> visit_at_once(Listeners listeners, Visit visit) {
  if (!listeners) co_return;
  std::optional<Error> failure;
  TaskScope running;
  for (const auto& listener : *listeners) {
    if (!is_live(*listener)) continue;
    running.spawn([&] -> Task<> {
      const Context::Hold hold(*listener->owner);
      const Result<bool> outcome = co_await attempt(visit(*listener));
      if (outcome) co_return;
      if (failure) {
        failure->message += "; " + outcome.error().message;
      } else {
        failure = outcome.error();
      }
    });
  }
  co_await running.join();
  if (failure) co_await Failed(*failure);
}

}  // namespace dsh::detail
