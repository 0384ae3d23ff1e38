// Starting and ending processes.
#pragma once

#include <optional>

#include "base/async.h"
#include "base/describe.h"
#include "base/os/fd.h"

namespace dsh::os {

using Pid = int;

struct Program {
  std::vector<std::string> argv;  // The first is looked up in this process's PATH.
  std::vector<std::string> env;   // All of it, each `NAME=value`.
  std::string cwd = "/";

  void describe(Fields& fields) {
    fields.required("argv", argv);
    fields.required("env", env);
    fields.required("cwd", cwd);
  }
};

struct ExitStatus {
  std::optional<int> code;
  std::string signal;  // Such as SIGKILL, if one ended it.

  static ExitStatus from_wait_status(int status);
};

// Starts a program in a session of its own, with default signal handling and no descriptors but `fds`, numbered
// from 0. An entry of -1 there opens `device`; if that is a terminal, it becomes the session's.
Result<Pid> spawn(const Program& program, const std::vector<int>& fds, const std::string& device = "/dev/null");

std::vector<Pid> children_of(Pid parent);

// A child on three pipes. Await `end` before destroying it.
class Child {
 public:
  // It gets `further` as descriptor 3.
  static Result<std::unique_ptr<Child>> start(const Program& program, const Fd& further = {});
  ~Child() { DSH_ASSERT(status_.has_value()); }

  Fd take_stdin() { return std::move(stdin_); }
  Fd take_stdout() { return std::move(stdout_); }
  // The last of what it wrote to standard error, for error messages.
  std::string stderr_tail() const;

  // Waits up to `patience` for it to exit, and then kills its process group.
  Task<ExitStatus> end(Millis patience);

 private:
  Child(Pid pid, Fd stdin_pipe, Fd stdout_pipe, Fd stderr_pipe);
  void read_stderr();
  void reap();

  Pid pid_;
  Fd handle_;
  Fd stdin_;
  Fd stdout_;
  Fd stderr_;
  FdWatch exit_watch_;
  FdWatch stderr_watch_;
  std::string stderr_text_;
  std::optional<ExitStatus> status_;
  Condition exited_;
};

}  // namespace dsh::os
