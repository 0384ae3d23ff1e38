// One shell process that runs command after command. Commands and their statuses travel on a side channel, so nothing
// that a command reads or prints can be mistaken for either.
#pragma once

#include "plugins/shell/dialect.h"
#include "plugins/shell/shell.h"

namespace dsh {

class PersistentShell {
 public:
  // The process starts with the first command. `blank` is copied for each command's output.
  PersistentShell(Subprocess& subprocess, const Dialect& dialect, ProcessSpec spec, std::function<Capture()> blank);

  // A timeout or a stop ends the shell, and all that it has started. The output includes what was printed since the
  // last command. Gives nothing, and runs nothing, if the shell turns out to have ended.
  Task<std::optional<ShellResult>> run(std::string command, Millis timeout, OutputSink on_output, Stop stop);

  const Policy& policy() const { return spec_.policy; }
  bool has_ended() const { return exit_.has_value(); }
  // Await it before destroying the shell.
  Task<> end();

 private:
  Task<> keep_running();
  void on_output(OutputStream stream, std::string_view bytes);

  Subprocess& subprocess_;
  ProcessSpec spec_;
  std::function<Capture()> blank_;
  Capture output_;
  OutputSink watcher_;
  SideChannel channel_;
  std::string status_line_;
  std::optional<Result<ProcessExit>> exit_;
  Canceller ending_;
  Condition changed_;
  TaskScope process_;
};

}  // namespace dsh
