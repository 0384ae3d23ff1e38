// The `goals` service: one objective for each session, which the agent works toward in rounds until it is met.
#pragma once

#include "plugins/agent/events.h"

namespace dsh {

enum class GoalPhase : uint8_t { active, paused, blocked, complete };
constexpr auto names_of(GoalPhase /*tag*/) {
  return std::to_array<std::string_view>({"active", "paused", "blocked", "complete"});
}

struct Goal {
  struct Blocker {
    std::string code;
    std::string message;

    void describe(Fields& fields) {
      fields.required("code", code);
      fields.required("message", message);
    }
  };

  std::string id;
  int revision = 1;
  std::string objective;
  GoalPhase phase = GoalPhase::active;
  std::optional<Blocker> blocked_by;
  int max_rounds = 0;

  void describe(Fields& fields) {
    fields.required("id", id);
    fields.required("revision", revision);
    fields.required("objective", objective);
    fields.required("phase", phase);
    fields.optional("blockedReason", blocked_by);
    fields.required("maxGoalRounds", max_rounds);
  }
};

struct GoalStatus {
  std::optional<Goal> goal;
  int rounds_started = 0;
  // Rounds start only while it is. A new process, a cancel or a failed turn disarms it, until someone resumes it.
  bool armed = false;
  bool user_in_turn = false;  // The user has said something in the current turn.
};

enum class GoalAction : uint8_t { edit, pause, resume, complete, blocked };
constexpr auto names_of(GoalAction /*tag*/) {
  return std::to_array<std::string_view>({"edit", "pause", "resume", "complete", "blocked"});
}

struct GoalUpdate {
  GoalAction action = GoalAction::edit;
  std::string objective;
  std::optional<int> max_rounds;
  Goal::Blocker blocker;
};

// Failures have GOAL_ codes.
class Goals {
 public:
  static constexpr std::string_view key = "goals";
  static constexpr std::string_view round_source = "goal";  // The `source.kind` of the message that starts a round.
  virtual ~Goals() = default;

  virtual Task<GoalStatus> status(Agent& agent) = 0;
  virtual Task<GoalStatus> create(Agent& agent, std::string objective, std::optional<int> max_rounds) = 0;
  virtual Task<GoalStatus> update(Agent& agent, GoalUpdate update) = 0;
  virtual Task<> clear(Agent& agent) = 0;
};

std::string describe_goal(const GoalStatus& status);

struct GoalChanged : AgentEvent {
  static constexpr std::string_view name = "goal/changed";
  using Mode = Serial;

  std::optional<Goal> goal;  // Nothing once it is cleared.

  void describe(Fields& fields) { fields.optional("goal", goal); }
};

}  // namespace dsh
