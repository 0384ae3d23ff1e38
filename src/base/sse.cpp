#include "base/sse.h"

#include "base/text.h"

namespace dsh {

Result<> SseParser::feed(std::string_view bytes) {
  for (size_t end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
    std::string_view line = bytes.substr(0, end);
    bytes.remove_prefix(end + 1);
    if (!partial_line_.empty()) line = partial_line_.append(line);
    DSH_TRY(accept_line(line));
    partial_line_.clear();
  }
  partial_line_ += bytes;
  if (partial_line_.size() + data_.size() > max_event_bytes) {
    return fail("MALFORMED_RESPONSE", "the server sent an event of more than {} bytes", max_event_bytes);
  }
  return {};
}

Result<> SseParser::finish() { return feed("\n\n"); }

Result<> SseParser::accept_line(std::string_view line) {
  if (std::exchange(at_start_, false)) line = text::without_bom(line);
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (line.starts_with("data:")) {
    line.remove_prefix(line.starts_with("data: ") ? 6 : 5);
    if (!data_.empty()) data_ += '\n';
    data_ += line;
  } else if (line.empty() && !data_.empty()) {
    DSH_TRY(on_data_(data_));
    data_.clear();
  }
  return {};
}

}  // namespace dsh
