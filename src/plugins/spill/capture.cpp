#include "plugins/spill/capture.h"

#include "base/text.h"

namespace dsh {

void Capture::add(std::string_view bytes) {
  const bool was_whole = total_ <= max_bytes_;
  total_ += bytes.size();
  tail_ += bytes;
  if (total_ <= max_bytes_) return;
  if (was_whole) {
    head_ = text::head(tail_, max_bytes_ / 2);
    if (max_spill_bytes_ > 0) spill_ = open_spill_().value_or(nullptr);
  }
  spill(was_whole ? tail_ : bytes);
  if (tail_.size() > max_bytes_) tail_.erase(0, tail_.size() - max_bytes_);
}

void Capture::spill(std::string_view bytes) {
  bytes = bytes.substr(0, max_spill_bytes_ - spilled_);
  if (!spill_ || bytes.empty()) return;
  if (spill_->append(bytes)) {
    spilled_ += bytes.size();
  } else {
    max_spill_bytes_ = spilled_;  // What follows a gap would mislead.
  }
}

CapturedOutput Capture::finish() && {
  if (total_ <= max_bytes_) return {text::clean(tail_)};
  const std::string_view tail = text::tail(tail_, max_bytes_ / 2);
  const std::string path = spilled_ > 0 ? spill_->path() : "";
  std::string where;
  if (spilled_ > 0)
    where = spilled_ == total_ ? "; all of it is in " + path
                               : fmt::format("; the first {} bytes are in {}", spilled_, path);
  return {text::clean(fmt::format("{}\n[output truncated: {} of {} bytes left out{}]\n{}", head_,
                                  total_ - head_.size() - tail.size(), total_, where, tail)),
          true, path};
}

CapturedOutput Capture::take() {
  Capture part = std::exchange(*this, Capture(max_bytes_, max_spill_bytes_ - spilled_, open_spill_));
  const std::string begun = part.tail_.substr(text::whole_characters(part.tail_).size());
  add(begun);
  part.tail_.resize(part.tail_.size() - begun.size());
  if (part.total_ <= max_bytes_) part.total_ -= begun.size();
  return std::move(part).finish();
}

}  // namespace dsh
