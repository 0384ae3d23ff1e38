// Runs one task with nobody to ask: the answer goes to standard output, and progress to standard error.
#pragma once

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
  void print_events();

  Agents& agents_;
  bool json_;
  Effect listening_;
  std::string answer_;
  std::string unprinted_events_;
  Timer print_soon_;
  Result<> printed_;
  std::stop_source reader_gone_;
};

}  // namespace dsh
