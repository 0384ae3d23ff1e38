// The `shell` seam: runs one command line to its end.
#pragma once

#include "plugins/spill/capture.h"
#include "plugins/subprocess/subprocess.h"

namespace dsh {

struct ShellRequest {
  std::string command;
  std::string workdir;
  std::optional<Millis> timeout;  // The provider has a default and a cap.
  Policy policy;
  std::string session_id;
  OutputSink on_output;  // Gets the output as it comes.
  Stop stop;
  Stop in_background;  // Once this fires there is no timeout, and only `on_output` gets the output.
};

struct SandboxOutcome {
  SandboxMode mode = SandboxMode::read_only;
  bool denied = false;  // A guess from the command's messages.

  void describe(Fields& fields) {
    fields.required("mode", mode);
    fields.required("denied", denied);
  }
};

struct ShellResult {
  std::string kind = "foreground";
  ProcessExit exit;
  int64_t timeout_ms = 0;
  CapturedOutput out;
  CapturedOutput err;
  std::optional<SandboxOutcome> sandbox;

  void describe(Fields& fields) {
    fields.required("kind", kind);
    exit.describe(fields);
    fields.required("timeoutMs", timeout_ms);
    fields.required("stdout", out);
    fields.required("stderr", err);
    fields.optional("sandbox", sandbox);
  }
};

class Shell {
 public:
  static constexpr std::string_view key = "shell";
  virtual ~Shell() = default;

  // `bash` or `pwsh`; empty if it takes any.
  virtual std::string_view dialect() const { return {}; }
  // True if it runs commands that a request's policy does not confine.
  virtual bool ignores_policy() const { return false; }
  // A command that fails, times out or is stopped is a result. Only one that cannot be run is a failure.
  virtual Task<ShellResult> run(ShellRequest request) = 0;
};

}  // namespace dsh
