// Runs one task with nobody to ask: the answer goes to standard output, and progress to standard error.
#pragma once

#include "apps/headless/printer.h"
#include "plugins/agent/agents.h"

namespace dsh {

class TaskRun {
 public:
  // Listens from now on, so that a session's repairs are reported too. With `json`, events replace the answer.
  TaskRun(Context& ctx, Agents& agents, bool json);
  TaskRun(const TaskRun&) = delete;
  TaskRun& operator=(const TaskRun&) = delete;
  ~TaskRun() { listening_.undo(); }

  // Returns the exit code, after closing the session.
  Task<int> run(std::unique_ptr<Session> session, CallConfig model, std::string task, Stop stop);

 private:
  void on_event(const SessionEvent& event);

  Agents& agents_;
  bool json_;
  Printer& out_;
  Printer& progress_;
  Effect listening_;
  std::string answer_;
};

}  // namespace dsh
