// Shows a running command's output as log events, at a bounded rate. The model sees only the final result.
#pragma once

#include "plugins/subprocess/subprocess.h"
#include "plugins/tools/tool.h"

namespace dsh {

namespace logged {

struct ToolOutput {
  static constexpr std::string_view type = "tool/output";
  static constexpr bool ignorable = true;

  std::string call_id;
  OutputStream stream = OutputStream::out;
  std::string text;
  int64_t skipped_bytes = 0;  // Left out just before this text.

  void describe(Fields& fields) {
    fields.required("callId", call_id);
    fields.required("stream", stream);
    fields.required("text", text);
    fields.sparse("skippedBytes", skipped_bytes);
  }
};

}  // namespace logged

// What arrives in the last interval before the command ends is in its result alone, so quick commands cost nothing.
class LiveOutput {
 public:
  explicit LiveOutput(const ToolCall& call) : call_(call) {}

  void add(OutputStream stream, std::string_view bytes);

 private:
  void log_pending();

  const ToolCall& call_;
  std::array<logged::ToolOutput, 2> pending_{{{.stream = OutputStream::out}, {.stream = OutputStream::err}}};
  size_t logged_bytes_ = 0;
  Timer timer_;
};

}  // namespace dsh
