#include "plugins/jsonl/container.h"

#include "base/crc.h"
#include "base/text.h"
#include "base/zstd.h"
#include "plugins/session/records.h"

namespace dsh::jsonl {
namespace {

constexpr size_t window_bytes = 64 << 10;

Result<std::string> take_unit(std::string_view& rest, Compression compression) {
  if (compression == Compression::none) return std::string(text::take_line(rest));
  return zstd::take_frame(rest);
}

}  // namespace

std::string_view file_name(Compression compression) {
  return compression == Compression::zstd ? "session.jsonl.zstd" : "session.jsonl";
}

std::string wrap(std::string_view lines, Compression compression) {
  return compression == Compression::zstd ? zstd::compress(lines) : std::string(lines);
}

Result<UnitReader::Unit> UnitReader::next() {
  while (true) {
    if (rest_.empty() && at_end_) return Unit();
    if (at_end_ || (compression_ == Compression::none ? rest_.contains('\n') : !rest_.empty())) {
      const std::string_view before = rest_;
      Result<std::string> lines = take_unit(rest_, compression_);
      if (lines) return Unit{std::move(*lines), before.substr(0, before.size() - rest_.size())};
      if (at_end_ || lines.error().code != "CUT_SHORT") return Failed(lines.error());
    }
    const size_t wanted = std::max(window_bytes, rest_.size());
    const std::string more = DSH_TRY(file_.read(offset_, wanted));
    offset_ += std::ssize(more);
    at_end_ = more.size() < wanted;
    rest_ = window_ = std::string(rest_) + more;
  }
}

Result<SessionHeader> read_header(const os::File& file, Compression compression) {
  const std::string opening = DSH_TRY(file.read(0, max_header_bytes));
  std::string_view rest = opening;
  Result<SessionHeader> header = read_header_record(take_unit(rest, compression).value_or(""));
  if (!header) header.error().message = fmt::format("{} cannot be opened: {}", file.path(), header.error().message);
  return header;
}

Result<LogPage> read_page(const os::File& file, Compression compression, LogMark from) {
  LogPage page{.end = std::move(from)};
  LogMark& end = page.end;
  end.version.clear();  // Only a writer knows that nothing changed the file meanwhile.
  UnitReader reader(file, compression, end.offset);
  for (size_t decoded = 0; decoded < page_bytes;) {
    const Result<UnitReader::Unit> unit = reader.next();
    Result<> taken;
    if (!unit) {
      if (unit.error().code != "DAMAGED" && unit.error().code != "CUT_SHORT") return Failed(unit.error());
      taken = Failed(unit.error());
    } else if (end.offset > 0) {
      taken = read_batch(unit->lines, end.events, page.events);
    }
    if (!taken) page.damage = taken.error().message;
    page.is_last = !taken || unit->stored.empty();
    if (page.is_last) break;
    end.offset += std::ssize(unit->stored);
    end.checksum = extend_crc(end.checksum, unit->stored);
    decoded += unit->lines.size();
  }
  return page;
}

Result<std::vector<LogMark>> skim_pages(const os::File& file, Compression compression, int64_t until) {
  std::vector<LogMark> ends;
  UnitReader reader(file, compression, 0);
  size_t decoded = 0;
  for (LogMark end; end.offset < until;) {
    const UnitReader::Unit unit = DSH_TRY(reader.next());
    if (unit.stored.empty()) break;
    end.offset += std::ssize(unit.stored);
    end.checksum = extend_crc(end.checksum, unit.stored);
    decoded += unit.lines.size();
    if (decoded < page_bytes) continue;
    std::vector<SessionEvent> events;
    for (std::string_view rest = unit.lines; !rest.empty();) DSH_TRY(read_record(text::take_line(rest), events));
    if (events.empty()) continue;
    end.events = events.back().seq + 1;
    ends.push_back(end);
    decoded = 0;
  }
  return ends;
}

Result<bool> starts_as_marked(const os::File& file, const LogMark& mark) {
  if (mark.version == DSH_TRY(file.status()).version) return true;
  int64_t checksum = 0;
  for (int64_t offset = 0; offset < mark.offset;) {
    const std::string bytes =
        DSH_TRY(file.read(offset, std::min(window_bytes, static_cast<size_t>(mark.offset - offset))));
    if (bytes.empty()) return false;
    checksum = extend_crc(checksum, bytes);
    offset += std::ssize(bytes);
  }
  return checksum == mark.checksum;
}

}  // namespace dsh::jsonl
