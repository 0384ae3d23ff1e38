// The methods for terminals. A screen is drawn inside the world: what programs print never reaches dsh raw, and a
// flood of it does not cross the channel.
#pragma once

#include "base/os/process.h"
#include "plugins/terminal/screen_text.h"

namespace dsh::world {

struct TerminalMethod {
  int64_t id = 0;

  void describe(Fields& fields) { fields.required("id", id); }
};

struct OpenTerminal : TerminalMethod {
  static constexpr std::string_view method = "terminal/open";
  using Reply = Nothing;

  os::Program program;
  ScreenSize size;
  int64_t grace_ms = 0;

  void describe(Fields& fields) {
    TerminalMethod::describe(fields);
    program.describe(fields);
    size.describe(fields);
    fields.required("graceMs", grace_ms);
  }
};

// The text is attached.
struct TypeInTerminal : TerminalMethod {
  static constexpr std::string_view method = "terminal/type";
  using Reply = Nothing;

  bool submit = false;

  void describe(Fields& fields) {
    TerminalMethod::describe(fields);
    fields.required("submit", submit);
  }
};

struct ProbeTerminal : TerminalMethod {
  struct Reply {
    bool awaits_input = false;
    int64_t silent_ms = 0;  // Since the last input or output.
    std::optional<ProcessExit> exit;

    void describe(Fields& fields) {
      fields.required("awaitsInput", awaits_input);
      fields.required("silentMs", silent_ms);
      fields.optional("exit", exit);
    }
  };
  static constexpr std::string_view method = "terminal/probe";
};

// Without a count: the lines from where the cursor was at the last input, or all of a full-screen program's.
struct ReadTerminal : TerminalMethod {
  static constexpr std::string_view method = "terminal/read";
  using Reply = ScreenText;

  int64_t offset = 0;  // Lines to leave out at the end.
  std::optional<int64_t> count;
  int64_t max_bytes = 0;

  void describe(Fields& fields) {
    TerminalMethod::describe(fields);
    fields.required("offset", offset).at_least(0);
    fields.optional("count", count).at_least(0);
    fields.required("maxBytes", max_bytes).at_least(0);
  }
};

struct SignalTerminal : TerminalMethod {
  static constexpr std::string_view method = "terminal/signal";
  using Reply = int;  // The process group.

  std::string signal;

  void describe(Fields& fields) {
    TerminalMethod::describe(fields);
    fields.required("signal", signal);
  }
};

// Answers when all its processes are gone.
struct CloseTerminal : TerminalMethod {
  static constexpr std::string_view method = "terminal/close";
  using Reply = Nothing;
};

}  // namespace dsh::world
