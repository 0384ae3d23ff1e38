#include "apps/headless/printer.h"

namespace dsh {
namespace {

constexpr size_t max_waiting_bytes = 1 << 20;

}  // namespace

void Printer::print(std::string_view text) {
  if (text.empty() || !outcome_) return;
  waiting_ += text;
  if (!std::exchange(writing_, true)) ctx_.spawn([this] { return write_waiting(); });
}

Task<> Printer::write_waiting() {
  while (outcome_ && !waiting_.empty()) {
    outcome_ = co_await attempt(blocking([write = write_, text = std::exchange(waiting_, {})] { return write(text); }));
    progressed_.notify();
  }
  writing_ = false;
  if (!outcome_) broken_.request_stop();
}

Task<> Printer::until_room(Stop stop) {
  return progressed_.until([this] { return !writing_ || waiting_.size() < max_waiting_bytes; }, std::move(stop));
}

Task<> Printer::until_written() {
  co_await progressed_.until([this] { return !writing_; });
  co_await outcome_;
}

}  // namespace dsh
