// Collects a stream of any length in bounded memory: its head and tail, and a capped copy in a spill file.
#pragma once

#include "plugins/shell/shell.h"
#include "plugins/spill/spill.h"

namespace dsh {

class Capture {
 public:
  using OpenSpill = std::function<Result<std::unique_ptr<SpillFile>>()>;

  Capture(size_t max_bytes, size_t max_spill_bytes, OpenSpill open_spill)
      : max_bytes_(max_bytes), max_spill_bytes_(max_spill_bytes), open_spill_(std::move(open_spill)) {}

  void add(std::string_view bytes);
  CapturedOutput finish() &&;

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
