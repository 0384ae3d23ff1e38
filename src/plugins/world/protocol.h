// The methods between dsh and dsh-world, over base/rpc.h.
#pragma once

#include "base/os/process.h"
#include "plugins/fs/fs.h"
#include "plugins/subprocess/subprocess.h"

namespace dsh::world {

inline constexpr int protocol_version = 3;

struct Status {
  struct Reply {
    int version = 0;
    int commands = 0;  // How many still have processes running.

    void describe(Fields& fields) {
      fields.required("version", version);
      fields.required("commands", commands);
    }
  };
  static constexpr std::string_view method = "world/status";

  void describe(Fields& /*fields*/) {}
};

// Sent once, first, to a world that can write.
struct Guard : Guarded {
  static constexpr std::string_view method = "world/guard";
  using Reply = Nothing;
};

// Looks for planted hooks and config now. The world also does so by itself, and before it exits.
struct Audit : Nothing {
  static constexpr std::string_view method = "world/audit";
  using Reply = Nothing;
};

// From the world: what an audit has found and done.
struct Finding {
  static constexpr std::string_view method = "world/finding";

  std::string text;

  void describe(Fields& fields) { fields.required("text", text); }
};
// Starts each line on standard error with a finding of the last audit.
inline constexpr std::string_view last_finding_mark = "finding: ";

// A new TCP socket of the world's network. Before the reply, it is sent over the world's descriptor 3.
struct MakeSocket {
  static constexpr std::string_view method = "net/socket";
  using Reply = Nothing;

  bool ipv6 = false;

  void describe(Fields& fields) { fields.sparse("ipv6", ipv6); }
};

struct Stat {
  static constexpr std::string_view method = "fs/stat";
  using Reply = std::vector<std::optional<FileInfo>>;

  std::vector<std::string> paths;

  void describe(Fields& fields) { fields.required("paths", paths); }
};

// The content is attached to the reply.
struct Read {
  static constexpr std::string_view method = "fs/read";
  using Reply = FileInfo;

  std::string path;
  int64_t offset = 0;
  int64_t max_bytes = 0;

  void describe(Fields& fields) {
    fields.required("path", path);
    fields.required("offset", offset).at_least(0);
    fields.required("maxBytes", max_bytes).between(0, Fs::max_transfer_bytes);
  }
};

// The content is attached.
struct Write {
  static constexpr std::string_view method = "fs/write";
  using Reply = FileInfo;

  std::string path;
  Precondition precondition;

  void describe(Fields& fields) {
    fields.required("path", path);
    fields.required("precondition", precondition);
  }
};

// With a channel, its first bytes are attached.
struct Run {
  static constexpr std::string_view method = "process/run";
  using Reply = ProcessExit;

  int64_t id = 0;
  std::string owner;
  os::Program program;
  int64_t grace_ms = 0;
  bool channel = false;

  void describe(Fields& fields) {
    fields.required("id", id);
    fields.required("owner", owner);
    program.describe(fields);
    fields.required("graceMs", grace_ms);
    fields.sparse("channel", channel);
  }
};

// From the world, with the bytes attached.
struct Output {
  static constexpr std::string_view method = "process/output";

  int64_t id = 0;
  OutputStream stream = OutputStream::out;

  void describe(Fields& fields) {
    fields.required("id", id);
    fields.required("stream", stream);
  }
};

// To a command's channel, with the bytes attached.
struct Input {
  static constexpr std::string_view method = "process/input";

  int64_t id = 0;

  void describe(Fields& fields) { fields.required("id", id); }
};

struct Terminate {
  static constexpr std::string_view method = "process/terminate";

  int64_t id = 0;

  void describe(Fields& fields) { fields.required("id", id); }
};

// Ends what an owner's commands left running, and answers when all is gone.
struct Release {
  static constexpr std::string_view method = "process/release";
  using Reply = Nothing;

  std::string owner;

  void describe(Fields& fields) { fields.required("owner", owner); }
};

}  // namespace dsh::world
