// A log file is JSON lines, plain or in zstd frames. The first line, and frame, is the header.
#pragma once

#include "base/os/file.h"
#include "plugins/session/store.h"

namespace dsh::jsonl {

inline constexpr size_t max_header_bytes = 32 << 10;

enum class Compression : uint8_t { zstd, none };
constexpr auto names_of(Compression /*tag*/) { return std::to_array<std::string_view>({"zstd", "none"}); }

std::string_view file_name(Compression compression);
std::string wrap(std::string_view lines, Compression compression);

// Reads a file one unit at a time: a frame, or a plain line. A unit is accepted or refused as a whole. Blocks.
class UnitReader {
 public:
  UnitReader(const os::File& file, Compression compression, int64_t offset)
      : file_(file), compression_(compression), offset_(offset) {}

  struct Unit {
    std::string lines;
    std::string_view stored;  // Valid until the next call. Empty at the end of the file.
  };
  // Fails with DAMAGED or CUT_SHORT, or as reading the file does.
  Result<Unit> next();

 private:
  const os::File& file_;
  Compression compression_;
  int64_t offset_;  // Of the window's end.
  std::string window_;
  std::string_view rest_;
  bool at_end_ = false;
};

// Fails as `read_header_record` does.
Result<SessionHeader> read_header(const os::File& file, Compression compression);

// The last page ends at the first unit that is torn, unreadable or out of sequence. Blocks.
Result<LogPage> read_page(const os::File& file, Compression compression, LogMark from);

// The ends of the pages before `until`, up to which the file must be sound. It parses one unit of each. Blocks.
Result<std::vector<LogMark>> skim_pages(const os::File& file, Compression compression, int64_t until);

// Whether the bytes before the mark are those that it was made from. Blocks.
Result<bool> starts_as_marked(const os::File& file, const LogMark& mark);

}  // namespace dsh::jsonl
