// The `subprocess` seam: runs a program in the execution world, with no terminal and empty input.
#pragma once

#include "plugins/sandbox/sandbox.h"

namespace dsh {

enum class OutputStream : uint8_t { out, err };
constexpr auto names_of(OutputStream /*tag*/) { return std::to_array<std::string_view>({"stdout", "stderr"}); }

// The bytes are as they came, so they may end inside a character.
using OutputSink = std::function<void(OutputStream stream, std::string_view bytes)>;

// A socket that the program has as descriptor 3. What it writes there arrives as the stream `err`, after all that it
// had printed by then; both of its output streams arrive as `out`.
struct SideChannel {
  std::string opening;  // Sent first.
  // Set while the program runs. Gives false, having sent nothing, if the program is being ended with its world.
  std::function<Task<bool>(std::string bytes)> send;
};

struct ProcessSpec {
  std::vector<std::string> argv;
  std::string cwd;
  std::vector<std::string> env;  // Each `NAME=value`, on top of the world's scrubbed environment.
  Policy policy;
  // The agent with which whatever the program leaves running will end. Without one, that ends with the program.
  std::string owner;
  std::optional<Millis> timeout = Millis(120'000);
  Millis grace{3000};  // Between SIGTERM and SIGKILL.
  OutputSink on_output;
  Stop stop;
  Stop lift_timeout;  // Once this fires, the program has all the time it wants.
  SideChannel* channel = nullptr;
};

// These facts are independent: a program can time out and still exit with 0.
struct ProcessExit {
  std::optional<int> exit_code;
  std::string signal;
  bool timed_out = false;
  bool aborted = false;

  void describe(Fields& fields) {
    fields.optional("exitCode", exit_code);
    fields.sparse("signal", signal);
    fields.optional("timedOut", timed_out);
    fields.optional("aborted", aborted);
  }
};

class Subprocess {
 public:
  static constexpr std::string_view key = "subprocess";
  virtual ~Subprocess() = default;

  // Ends when the program does, even if its children keep its output open. After a timeout or a stop, no descendant
  // is left. Fails if the program could not start, or with TOOL_OUTCOME_UNKNOWN if the world was lost.
  virtual Task<ProcessExit> run(ProcessSpec spec) = 0;
};

}  // namespace dsh
