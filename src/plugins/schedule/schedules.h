// A session's reminders, as the log has them.
#pragma once

#include "plugins/session/event.h"

namespace dsh {

struct Schedule {
  std::string id;
  std::string prompt;
  std::string scheduled_at;  // The next time, in RFC 3339.
  std::optional<int64_t> every_seconds;

  int64_t due_ms() const;
  void describe(Fields& fields) {
    fields.required("id", id);
    fields.required("prompt", prompt);
    fields.required("scheduledAt", scheduled_at);
    fields.optional("everySeconds", every_seconds);
  }
};

inline constexpr const char* rfc_3339 = "%Y-%m-%d%ET%H:%M:%E*S%Ez";
std::string utc_text(int64_t epoch_ms);

struct ScheduleChange {
  static constexpr std::string_view type = "schedule/change";
  static constexpr bool ignorable = true;

  std::string operation;  // create, delete or dispatch
  std::optional<Schedule> schedule;
  std::string id;

  void describe(Fields& fields) {
    fields.required("operation", operation);
    fields.optional("schedule", schedule);
    fields.sparse("id", id);
  }
};

struct Schedules {
  static constexpr std::string_view key = "schedules/1";

  std::vector<Schedule> pending;
  int created = 0;

  // Null if there is none.
  const Schedule* next() const;
  void apply(const SessionEvent& event);
  void describe(Fields& fields) {
    fields.required("pending", pending);
    fields.required("created", created);
  }
};

}  // namespace dsh
