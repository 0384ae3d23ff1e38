// Collects a stream of any length in bounded memory: its head and tail, and a capped copy in a spill file.
#pragma once

#include <functional>

#include "base/describe.h"
#include "plugins/spill/spill.h"

namespace dsh {

struct CapturedOutput {
  std::string text;  // If truncated, its head and tail around a note.
  bool truncated = false;
  std::string spill_path;

  void describe(Fields& fields) {
    fields.required("text", text);
    fields.required("truncated", truncated);
    fields.sparse("spillPath", spill_path);
  }
};

class Capture {
 public:
  using OpenSpill = std::function<Result<std::unique_ptr<SpillFile>>()>;

  Capture(size_t max_bytes, size_t max_spill_bytes, OpenSpill open_spill)
      : max_bytes_(max_bytes), max_spill_bytes_(max_spill_bytes), open_spill_(std::move(open_spill)) {}

  void add(std::string_view bytes);
  CapturedOutput finish() &&;
  // What has come since the last time, up to a whole character. The cap on spilling is for all parts together.
  CapturedOutput take();

 private:
  void spill(std::string_view bytes);

  size_t max_bytes_;
  size_t max_spill_bytes_;
  OpenSpill open_spill_;
  std::string head_;
  std::string tail_;  // All of the stream, until that is too much.
  size_t total_ = 0;
  std::unique_ptr<SpillFile> spill_;
  size_t spilled_ = 0;
};

}  // namespace dsh
