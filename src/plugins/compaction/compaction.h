// The `compaction` seam: makes room in a session's history. The log keeps everything.
#pragma once

#include "plugins/agent/agent.h"

namespace dsh {

struct CompactionResult {
  size_t messages = 0;  // Those that the summary replaced.
  int64_t tokens_before = 0;
  int64_t tokens_after = 0;
};

class Compaction {
 public:
  static constexpr std::string_view key = "compaction";
  virtual ~Compaction() = default;

  // Summarises now, keeping `focus` in detail. A running turn waits for it. Fails with NOTHING_TO_COMPACT, or with the
  // model's error, and then leaves the history as it was.
  virtual Task<CompactionResult> compact(Agent& agent, std::string focus, std::string command_id, Stop stop) = 0;
};

// The `toolResultPruner` service: shortens long results, with no model.
class ToolResultPruner {
 public:
  static constexpr std::string_view key = "toolResultPruner";
  virtual ~ToolResultPruner() = default;

  // Among the first `count` messages of the history. Returns whether any was shortened.
  virtual bool prune(Session& session, size_t count) = 0;
};

}  // namespace dsh
