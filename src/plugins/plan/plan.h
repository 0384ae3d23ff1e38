// Whether a session is in plan mode, as the log has it. The command /plan changes it.
#pragma once

#include "plugins/session/session.h"

namespace dsh {
namespace logged {

struct PlanMode {
  static constexpr std::string_view type = "plan/mode";
  static constexpr bool ignorable = true;

  bool active = false;

  void describe(Fields& fields) { fields.required("active", active); }
};

}  // namespace logged

struct Planning : logged::PlanMode {
  static constexpr std::string_view key = "plan-mode/1";

  void apply(const SessionEvent& event) {
    if (const auto* set = event.as<logged::PlanMode>()) active = set->active;
  }
};

inline bool is_planning(const Session& session) {
  const auto* planning = session.find_view<Planning>();
  return planning && planning->active;
}

}  // namespace dsh
