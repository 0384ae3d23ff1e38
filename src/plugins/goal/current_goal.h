// A session's goal, as the log has it.
#pragma once

#include "plugins/goal/goal.h"

namespace dsh {

struct GoalChange {
  static constexpr std::string_view type = "goal/change";
  static constexpr bool ignorable = true;

  std::string operation;
  std::optional<Goal> goal;  // Absent when it is cleared.
  int rounds_started = 0;

  void describe(Fields& fields) {
    fields.required("operation", operation);
    fields.optional("goal", goal);
    fields.optional("roundsStarted", rounds_started);
  }
};

struct CurrentGoal : GoalChange {
  static constexpr std::string_view key = "goal/1";

  bool user_in_turn = false;

  void apply(const SessionEvent& event) {
    if (const auto* change = event.as<GoalChange>()) *this = {*change, user_in_turn};
    if (event.as<logged::TurnStart>()) user_in_turn = false;
    const auto* entered = event.replaces ? nullptr : event.as<logged::UserMessage>();
    if (!entered) return;
    user_in_turn = user_in_turn || entered->message.source.kind == "user";
    rounds_started += entered->message.source.kind == Goals::round_source ? 1 : 0;
  }
  void describe(Fields& fields) {
    GoalChange::describe(fields);
    fields.required("userInTurn", user_in_turn);
  }
};

}  // namespace dsh
