#include "plugins/shell/live_output.h"

#include "base/text.h"

namespace dsh {
namespace {

constexpr Millis interval{50};
constexpr size_t max_event_bytes = 4096;
constexpr size_t max_logged_bytes = 1 << 20;

}  // namespace

void LiveOutput::add(OutputStream stream, std::string_view bytes) {
  if (logged_bytes_ >= max_logged_bytes) return;
  logged::ToolOutput& pending = pending_[std::to_underlying(stream)];
  pending.text += bytes;
  const size_t excess = pending.text.size() - text::tail(pending.text, max_event_bytes).size();
  pending.text.erase(0, excess);
  pending.skipped_bytes += static_cast<int64_t>(excess);
  if (!timer_.pending()) timer_.set(interval, [this] { log_pending(); });
}

void LiveOutput::log_pending() {
  for (logged::ToolOutput& pending : pending_) {
    const size_t whole = text::whole_characters(pending.text).size();
    if (whole == 0) continue;
    logged_bytes_ += whole;
    call_.session().append(logged::ToolOutput{call_.id, pending.stream, pending.text.substr(0, whole),
                                              std::exchange(pending.skipped_bytes, 0)});
    pending.text.erase(0, whole);
  }
}

}  // namespace dsh
