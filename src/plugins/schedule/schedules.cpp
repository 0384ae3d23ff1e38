#include "plugins/schedule/schedules.h"

#include <algorithm>

#include "base/calendar.h"

namespace dsh {

int64_t Schedule::due_ms() const { return parse_time(rfc_3339, scheduled_at, "UTC").value_or(0); }

std::string utc_text(int64_t epoch_ms) { return format_time("%Y-%m-%dT%H:%M:%E3SZ", epoch_ms, "UTC").value(); }

const Schedule* Schedules::next() const {
  return pending.empty() ? nullptr : &*std::ranges::min_element(pending, {}, &Schedule::due_ms);
}

void Schedules::apply(const SessionEvent& event) {
  const auto* change = event.as<ScheduleChange>();
  if (!change) return;
  if (change->schedule) {
    pending.push_back(*change->schedule);
    ++created;
    return;
  }
  const auto changed = std::ranges::find(pending, change->id, &Schedule::id);
  if (changed == pending.end()) return;
  if (change->operation == "delete" || changed->every_seconds.value_or(0) <= 0) {
    pending.erase(changed);
    return;
  }
  // The times that were missed count as one.
  const int64_t period = *changed->every_seconds * 1000;
  const int64_t missed = std::max<int64_t>(event.time - changed->due_ms(), 0) / period;
  changed->scheduled_at = utc_text(changed->due_ms() + (missed + 1) * period);
}

}  // namespace dsh
