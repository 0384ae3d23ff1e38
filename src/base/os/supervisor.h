// Runs commands so that no descendant can outlive its supervision, even by starting a new session.
//
//   server ── nursery ── keeper ── command ── ...
//
// Each command has a keeper to itself, a subreaper that adopts its orphans. A keeper with nothing left takes the next
// command, so most commands cost no fork. Nursery, keepers and commands share one nested Landlock domain: a command
// can signal what an earlier one left running, but not the server.
#pragma once

#include <memory>

#include "base/os/process.h"

namespace dsh::os {

class Supervisor;
class Pty;
namespace keeper {
struct Job;
}

// A running command, as the server sees it.
class Supervised {
 public:
  Fd output;
  Fd errors;

  ~Supervised();

  // Ends when the command itself does. Fails if it could not start.
  Task<ExitStatus> exited();
  // Ends when no descendant is left either.
  Task<> all_gone();
  // SIGTERM to the command and every descendant; SIGKILL after the grace period.
  void terminate();

 private:
  friend class Supervisor;
  Supervised(Supervisor& supervisor, Fd keeper, std::string unsent);

  void write_unsent();
  void read_report();
  void mark_gone();

  Supervisor& supervisor_;
  Fd keeper_;
  std::optional<FdWatch> watch_;  // Empty once all is gone.
  std::string unsent_;
  std::string report_;
  Condition changed_;
};

class Supervisor {
 public:
  // Forks, so call it before any thread or event loop exists. `confined` asks for the nested domain.
  static Result<Supervisor> start(bool confined);

  // The program's `env` overrides this process's. Fails with CHANNEL_CLOSED if a command has killed the nursery.
  // With `channel`, both output streams go to `output`, and `errors` is a socket that the program has as descriptor 3.
  Result<std::unique_ptr<Supervised>> run(const Program& program, Millis grace, bool channel);
  // The same on a terminal, with neither `output` nor `errors`.
  Result<std::unique_ptr<Supervised>> run(const Program& program, Millis grace, const Pty& terminal);
  // Whether any command, or anything that one started, may still be running.
  bool is_busy() const { return running_ > 0; }
  // Called before each command starts.
  std::function<void()> before_command = [] {};
  // Kills every descendant of this process, and waits for them.
  void end_all();

 private:
  friend class Supervised;
  Supervisor(Fd requests, Pid nursery) : requests_(std::move(requests)), nursery_(nursery) {}

  Result<Fd> take_keeper();
  Result<std::unique_ptr<Supervised>> hand_over(const keeper::Job& job, std::span<const int> fds);

  Fd requests_;
  Pid nursery_;
  std::vector<Fd> idle_keepers_;
  size_t running_ = 0;
};

// Writes all of `unsent` as room allows, or drops it if the reader is gone. The three must end together.
void write_when_ready(const Fd& fd, FdWatch& watch, std::string& unsent);

// Moves the standard input and output to descriptors of their own, leaving /dev/null in their place.
Pipe take_standard_streams();

}  // namespace dsh::os
