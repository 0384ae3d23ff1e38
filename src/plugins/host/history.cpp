#include "plugins/host/history.h"

#include <algorithm>

namespace dsh {
namespace {

constexpr size_t max_remembered_logs = 4096;
constexpr size_t max_page_bytes = 4 << 20;

}  // namespace

std::shared_ptr<History::Marks> History::marks_of(const SessionHeader& header) {
  if (marks_.size() >= max_remembered_logs && !marks_.contains(header.id)) marks_.clear();
  std::shared_ptr<Marks>& marks = marks_[header.id];
  if (!marks || marks->created_at != header.created_at) marks = std::make_shared<Marks>(header.created_at);
  return marks;
}

Task<LogPage> History::page_at(std::string id, Seq seq, Stop stop) {
  if (const Agent* agent = agents_.find(id)) {
    if (agent->session().progress().next_seq == 0) co_return {.is_last = true};  // It has no file yet.
    const Context::Hold alive(agent->context());
    co_await agent->session().flush(Durability::written);
  }
  const auto log = co_await sessions_.open(std::move(id), Access::read);
  const std::shared_ptr<Marks> marks = marks_of(log->header());
  if (seq > 0 && !std::exchange(marks->is_skimmed, true)) {
    for (LogMark& start : co_await log->page_starts()) marks->starts.emplace(start.events, std::move(start));
  }
  for (LogMark start = std::prev(marks->starts.upper_bound(seq))->second; !stop.stop_requested();) {
    LogPage page = co_await log->read(start);
    if (!page.is_last) marks->starts.emplace(page.end.events, page.end);
    if (page.is_last || page.end.events > seq) co_return page;
    start = std::move(page.end);
  }
  co_return aborted();
}

Task<HistoryPage> History::read(std::string id, HistoryRange range, Stop stop) {
  HistoryPage found;
  size_t bytes = 0;
  for (Seq from = range.from, before = range.before.value_or(INT64_MAX); from < before && !found.has_more;) {
    LogPage page = co_await page_at(id, range.newest ? before - 1 : from, stop);
    if (page.is_last) before = std::min(before, page.end.events);
    const Seq page_start = page.end.events - std::ssize(page.events);
    if (range.newest) std::ranges::reverse(page.events);
    for (SessionEvent& event : page.events) {
      if (event.seq < from || event.seq >= before || !range.wants(event)) continue;
      found.has_more = std::ssize(found.events) == range.limit || bytes > max_page_bytes;
      if (found.has_more) break;
      bytes += to_json_text(event).size();
      found.events.push_back(std::move(event));
    }
    (range.newest ? before : from) = range.newest ? page_start : page.end.events;
  }
  if (range.newest) std::ranges::reverse(found.events);
  co_return found;
}

}  // namespace dsh
