#include "plugins/query/indexer.h"

#include <algorithm>
#include <memory_resource>

#include "plugins/agent/lineage.h"

namespace dsh::query {
namespace {

constexpr size_t passage_bytes = 32 << 10;
constexpr size_t sessions_per_commit = 1000;  // So that an interrupted first search keeps most of its work.

}  // namespace

// Each log is stamped before it is read, so a change in between shows at the next look.
Task<> Indexer::update_records() {
  Result<std::vector<Entry>> known;
  TaskScope reading;
  reading.spawn(blocking([&] -> Result<> {
    known = index_.entries();
    return {};
  }));
  Result<std::vector<SessionStamp>> stamps = co_await attempt(store_.stamps());
  co_await reading.join();
  stamps_ = co_await std::move(stamps);
  known_ = co_await std::move(known);

  struct Slot {
    Entry* entry = nullptr;
    bool seen = false;
  };
  std::pmr::monotonic_buffer_resource arena;
  std::pmr::unordered_map<std::string_view, Slot> slots(stamps_.size(), &arena);
  for (Entry& entry : known_) slots[entry.record.id].entry = &entry;
  current_.reserve(stamps_.size());
  std::vector<Entry*> changed;
  for (const SessionStamp& stamp : stamps_) {
    Slot& slot = slots[stamp.id];
    if (std::exchange(slot.seen, true)) continue;
    if (!slot.entry) slot.entry = &added_.emplace_back(Entry{.record = {.id = stamp.id}});
    Entry& entry = *slot.entry;
    current_.push_back({&entry, &stamp});
    entry.record.updated_ns = stamp.updated_ns;
    if (entry.key != 0 && entry.version == stamp.version) continue;
    if (stop_.stop_requested()) co_await aborted();
    if (const Result<> read = co_await attempt(read_record(entry, stamp)); !read)
      entry.record.fault = read.error().message;
    if (entry.record.fault.empty()) changed.push_back(&entry);
  }
  std::ranges::sort(current_, std::greater(), [](const Current& one) { return one.stamp->updated_ns; });

  // A fault is never stored, since its cause may pass.
  co_await blocking([&] -> Result<> {
    for (const Entry& entry : known_) {
      const bool is_gone = !slots[entry.record.id].seen;
      if (is_gone || !entry.record.fault.empty()) DSH_TRY(index_.remove(entry.key));
    }
    for (Entry* entry : changed) DSH_TRY(index_.store(*entry));
    return {};
  });
}

Task<> Indexer::read_record(Entry& entry, const SessionStamp& stamp) {
  SessionRecord& record = entry.record;
  record.summary = {};
  record.cwd.clear();
  const auto log = co_await store_.open_stamped(stamp);
  record.summary = co_await sessions_.inspect<Summary>(*log);
  record.cwd = log->header().cwd;
  record.parent = log->header().parent_session;
  record.is_subagent = is_subagent(log->header());
  record.created_at = log->header().created_at;
  entry.version = stamp.version;
}

Task<> Indexer::update_texts() {
  std::vector<Current> behind;
  std::ranges::copy_if(current_, std::back_inserter(behind), [](const Current& one) {
    return one.entry->record.fault.empty() && one.entry->text_version != one.stamp->version;
  });
  std::ranges::sort(behind, {}, [](const Current& one) { return one.entry->key; });  // FTS5 is quickest in order.
  for (size_t done = 0; const auto& [entry, stamp] : behind) {
    co_await read_text(*entry, *stamp);
    if (++done % sessions_per_commit == 0) co_await blocking([&] { return index_.commit(); });
  }
  if (behind.size() >= sessions_per_commit) co_await blocking([&] { return index_.merge(); });
}

Task<> Indexer::read_text(Entry& entry, const SessionStamp& stamp) {
  const auto log = co_await attempt(store_.open_stamped(stamp));
  if (!log) {
    entry.record.fault = log.error().message;
    co_return;
  }
  LogPage page;
  co_await blocking([&] -> Result<> {
    page.end = DSH_TRY(index_.text_mark(entry.key));
    return {};
  });
  if (page.end.events > 0 && co_await attempt((*log)->holds(page.end)) != true) {
    co_await blocking([&] { return index_.remove_passages(entry.key); });
    page.end = {};
  }
  if (page.end.events == 0) page.end = {};

  std::vector<EventText> passage;
  size_t bytes = 0;
  const auto add_passage = [&] {
    bytes = 0;
    return index_.add_passage(entry.key, std::exchange(passage, {}));
  };
  while (!page.is_last) {
    if (stop_.stop_requested()) co_await aborted();
    Result<LogPage> next = co_await attempt((*log)->read(page.end));
    if (!next) entry.record.fault = next.error().message;
    page = next ? std::move(*next) : LogPage{.end = page.end, .is_last = true};
    co_await blocking([&] -> Result<> {
      for (const SessionEvent& event : page.events) {
        EventText searched = EventText::of(event);
        bytes += searched.text.size();
        if (!searched.text.empty()) passage.push_back(std::move(searched));
        if (bytes >= passage_bytes) DSH_TRY(add_passage());
      }
      if (!page.is_last) return {};
      DSH_TRY(add_passage());
      if (entry.record.fault.empty()) entry.text_version = stamp.version;
      return index_.set_text_mark(entry, page.end);
    });
  }
}

}  // namespace dsh::query
