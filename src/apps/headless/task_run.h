// Runs one task with nobody to ask: the answer goes to standard output, and progress to standard error.
#pragma once

#include "apps/headless/printer.h"
#include "plugins/agent/agents.h"
#include "plugins/budget/budget.h"
#include "plugins/commands/commands.h"

namespace dsh {

class TaskRun {
 public:
  struct Services {
    Agents& agents;
    Commands& commands;
    Budgets& budgets;
  };

  // Listens from now on, so that a session's repairs are reported too. With `json`, events replace the answer.
  TaskRun(Context& ctx, Services services, bool json);
  TaskRun(const TaskRun&) = delete;
  TaskRun& operator=(const TaskRun&) = delete;
  ~TaskRun() { listening_.undo(); }

  // Returns the exit code, after closing the session.
  Task<int> run(std::unique_ptr<Session> session, CallConfig model, std::string task, Limits limits, Stop stop);
  // Whether the task was a command that changed nothing, such as /help.
  bool only_looked() const { return !changed_session_; }

 private:
  void on_event(const SessionEvent& event);
  void on_subagent_event(const Session& session, const SessionEvent& event);
  void watch(Agent& agent);
  Task<TurnOutcome> work(Agent& agent, std::string task, Stop stop);

  Services services_;
  bool json_;
  Printer& out_;
  Printer& progress_;
  std::string session_id_;
  Effect listening_;
  std::string answer_;
  std::string blocked_goal_;  // Why, if this run left it so.
  bool changed_session_ = false;
  Condition status_changed_;
};

}  // namespace dsh
