#include "plugins/jsonl/container.h"

#include "base/text.h"
#include "base/zstd.h"
#include "plugins/session/records.h"

namespace dsh::jsonl {
namespace {

constexpr size_t max_header_bytes = 32 << 10;

// A unit is what is accepted or refused as a whole: a frame, or a plain line.
Result<std::string> take_unit(std::string_view& rest, Compression compression) {
  if (compression == Compression::none) return std::string(text::take_line(rest));
  return zstd::take_frame(rest);
}

Result<std::vector<SessionEvent>> take_events(std::string_view& rest, Compression compression, Seq expected) {
  const std::string unit = DSH_TRY(take_unit(rest, compression));
  std::vector<SessionEvent> events;
  for (std::string_view lines = unit; !lines.empty();) DSH_TRY(read_record(text::take_line(lines), events));
  for (const SessionEvent& event : events) {
    if (event.seq != expected++) return fail("DAMAGED", "event {} is missing", expected - 1);
  }
  return events;
}

}  // namespace

std::string_view file_name(Compression compression) {
  return compression == Compression::zstd ? "session.jsonl.zstd" : "session.jsonl";
}

std::string wrap(std::string_view lines, Compression compression) {
  return compression == Compression::zstd ? zstd::compress(lines) : std::string(lines);
}

Result<SessionHeader> read_header(const os::File& file, Compression compression) {
  const std::string opening = DSH_TRY(file.read(0, max_header_bytes));
  std::string_view rest = opening;
  Result<SessionHeader> header = read_header_record(take_unit(rest, compression).value_or(""));
  if (!header) header.error().message = fmt::format("{} cannot be opened: {}", file.path(), header.error().message);
  return header;
}

Result<Scan> scan(const os::File& file, Compression compression, const EventVisitor& visit) {
  const std::string bytes = DSH_TRY(file.read(0, SIZE_MAX));
  std::string_view rest = bytes;
  DSH_TRY(take_unit(rest, compression));
  Scan found;
  while (true) {
    found.valid_bytes = static_cast<int64_t>(bytes.size() - rest.size());
    if (rest.empty()) break;
    const Result<std::vector<SessionEvent>> events = take_events(rest, compression, found.events);
    if (!events) {
      found.damage = events.error().message;
      break;
    }
    for (const SessionEvent& event : *events) visit(event);
    found.events += std::ssize(*events);
  }
  found.lacks_final_newline = compression == Compression::none && found.damage.empty() && !bytes.ends_with('\n');
  return found;
}

}  // namespace dsh::jsonl
