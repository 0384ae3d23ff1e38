// Events as lines of JSON. Three or more consecutive deltas of one block share a line.
#pragma once

#include "plugins/session/core_events.h"

namespace dsh {

class RecordWriter {
 public:
  explicit RecordWriter(bool pack_chunks) : pack_chunks_(pack_chunks) {}

  void add(const SessionEvent& event);
  // About how many bytes `lines` would give.
  size_t size() const { return lines_.size() + gaps_.size() + texts_.size(); }
  // All that was added since the last `clear`.
  std::string_view lines();
  void clear() { std::string().swap(lines_); }

 private:
  void add_line(const SessionEvent& event);
  void end_run();

  bool pack_chunks_;
  std::string lines_;
  // The run of deltas under way.
  std::vector<SessionEvent> first_of_run_;
  int64_t last_time_ = 0;
  std::string gaps_;
  std::string texts_;
};

// Appends the events of one line to `out`. Fails with INVALID_JSON or INVALID_VALUE.
Result<> read_record(std::string_view line, std::vector<SessionEvent>& out);

// About how much JSON a store decodes for one page of a log.
inline constexpr size_t page_bytes = 128 << 10;

// Appends the events of `lines`, which must count on from `next`, and advances it. After a failure, nothing has
// changed.
Result<> read_batch(std::string_view lines, Seq& next, std::vector<SessionEvent>& out);

// The data of a plugin's event as JSON, whether it is live or was read from a log.
Json data_as_json(const SessionEvent& event);

// Fails with UNSUPPORTED_FORMAT for another program's or a later release's log, else with DAMAGED.
Result<SessionHeader> read_header_record(std::string_view line);

}  // namespace dsh
