// Runs commands so that no descendant can outlive its supervision, even by starting a new session.
//
//   server ── nursery ── keeper ── command ── ...
//
// Each command has a keeper, a subreaper that adopts its orphans. The nursery forks each keeper ahead of need, so
// the fork is off the command's path. Nursery, keepers and commands share one nested Landlock domain: a command can
// signal what an earlier one left running, but not the server.
#pragma once

#include <memory>

#include "base/os/process.h"

namespace dsh::os {

// A running command, as the server sees it.
class Supervised {
 public:
  Fd output;
  Fd errors;

  Supervised(Fd control, Fd output_pipe, Fd errors_pipe, std::string request, std::function<void()> on_keeper_lost);

  // Ends when the command itself does. Fails if it could not start.
  Task<ExitStatus> exited();
  // Ends when no descendant is left either.
  Task<> all_gone();
  // SIGTERM to the command and every descendant; SIGKILL after the grace period.
  void terminate();

 private:
  void write_request();
  void read_report();

  Fd control_;
  FdWatch watch_;
  std::string request_;
  std::string report_;
  std::function<void()> on_keeper_lost_;
  bool gone_ = false;
  Condition changed_;
};

class Supervisor {
 public:
  // Forks, so call it before any thread or event loop exists. `confined` asks for the nested domain.
  static Result<Supervisor> start(bool confined);

  // The program's `env` overrides this process's. Fails with CHANNEL_CLOSED if a command has killed the nursery.
  Result<std::unique_ptr<Supervised>> run(const Program& program, Millis grace) const;
  // Kills every descendant of this process, and waits for them.
  void end_all();

 private:
  Supervisor(Fd jobs, Pid nursery) : jobs_(std::move(jobs)), nursery_(nursery) {}

  Fd jobs_;
  Pid nursery_;
};

// Moves the standard input and output to descriptors of their own, leaving /dev/null in their place.
Pipe take_standard_streams();

}  // namespace dsh::os
