// A log file is JSON lines, plain or in zstd frames. The first line, and frame, is the header.
#pragma once

#include "base/os/file.h"
#include "plugins/session/store.h"

namespace dsh::jsonl {

enum class Compression : uint8_t { zstd, none };
constexpr auto names_of(Compression /*tag*/) { return std::to_array<std::string_view>({"zstd", "none"}); }

std::string_view file_name(Compression compression);
std::string wrap(std::string_view lines, Compression compression);

// Fails as `read_header_record` does.
Result<SessionHeader> read_header(const os::File& file, Compression compression);

struct Scan {
  int64_t valid_bytes = 0;
  Seq events = 0;
  std::string damage;  // What is wrong with the bytes after the valid ones.
  bool lacks_final_newline = false;
};

// Visits the events up to the first frame or line that is torn, unreadable or out of sequence. Blocks.
Result<Scan> scan(const os::File& file, Compression compression, const EventVisitor& visit);

}  // namespace dsh::jsonl
