// The processes that start commands and outlive them. Commands reach them through base/os/supervisor.h.
//
// On a keeper's socket the server sends a byte with the command's descriptors, then a Job line, and any further
// byte to ask for termination. The keeper sends a Report line when the command ends, and an empty line when nothing is
// left.
#pragma once

#include "base/os/process.h"

namespace dsh::os::keeper {

struct Job {
  Program program;
  int64_t grace_ms = 0;
  bool channel = false;
  std::string terminal;  // The path of the device.

  void describe(Fields& fields) {
    program.describe(fields);
    fields.required("graceMs", grace_ms);
    fields.sparse("channel", channel);
    fields.sparse("terminal", terminal);
  }
};

struct Report {
  int wait_status = 0;
  Error error;

  void describe(Fields& fields) {
    fields.sparse("status", wait_status);
    fields.sparse("code", error.code);
    fields.sparse("message", error.message);
  }
};

// Forks a keeper for each socket that arrives on `requests`, until that closes.
[[noreturn]] void run_nursery(const Fd& requests);

// Makes this process the keeper of one program, which gets its environment and standard streams. Nothing of the program
// is left once that has ended, or `owner` has sent a byte or closed. The owner then gets the Report line.
void keep_attached(Fd owner, std::vector<std::string> argv);

// Kills and reaps all descendants of this process but `spared` and its own.
void kill_descendants(Pid spared = 0);

}  // namespace dsh::os::keeper
