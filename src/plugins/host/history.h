// Reads stored events by sequence number. It remembers where pages start, so a log is scanned only once.
#pragma once

#include "plugins/agent/agents.h"
#include "plugins/host/viewer.h"
#include "plugins/session/sessions.h"

namespace dsh {

struct HistoryRange {
  Seq from = 0;
  std::optional<Seq> before;
  bool newest = false;
  int limit = 200;
  EventDetail detail = EventDetail::messages;
  std::vector<std::string> types;

  bool wants(const SessionEvent& event) const {
    return includes(detail, event) && (types.empty() || std::ranges::count(types, event.type) > 0);
  }
  void describe(Fields& fields) {
    fields.optional("fromSeq", from, "The start of the range.").at_least(0);
    fields.optional("beforeSeq", before, "The end of the range, which is not part of it.").at_least(0);
    fields.optional("newest", newest, "Take the page from the end of the range.");
    fields.optional("limit", limit, "A page also ends after about 4 MB.").between(1, 10'000);
    fields.optional("events", detail, "`all` adds the streamed chunks and live output.");
    fields.sparse("types", types, "Only events of these types.");
  }
};

struct HistoryPage {
  std::vector<SessionEvent> events;
  bool has_more = false;

  void describe(Fields& fields) {
    fields.required("events", events, "Oldest first.");
    fields.required("hasMore", has_more, "The range has further events.");
  }
};

class History {
 public:
  History(Sessions& sessions, const Agents& agents) : sessions_(sessions), agents_(agents) {}

  // The store's page that holds the event, or else the last.
  Task<LogPage> page_at(std::string id, Seq seq, Stop stop);
  Task<HistoryPage> read(std::string id, HistoryRange range, Stop stop);

 private:
  struct Marks {
    int64_t created_at = 0;  // An id can be deleted and used again.
    std::map<Seq, LogMark> starts{{0, LogMark()}};
    bool is_skimmed = false;
  };

  std::shared_ptr<Marks> marks_of(const SessionHeader& header);

  Sessions& sessions_;
  const Agents& agents_;
  StringMap<std::shared_ptr<Marks>> marks_;
};

}  // namespace dsh
