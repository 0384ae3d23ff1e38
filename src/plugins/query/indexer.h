// Brings an index up to date with the store. Whoever uses it holds the index's lock.
#pragma once

#include <deque>

#include "plugins/query/index.h"
#include "plugins/session/sessions.h"

namespace dsh::query {

class Indexer {
 public:
  struct Current {
    Entry* entry;
    const SessionStamp* stamp;
  };

  Indexer(Index& index, SessionStore& store, Sessions& sessions, Stop stop)
      : index_(index), store_(store), sessions_(sessions), stop_(std::move(stop)) {}

  // Reads only the logs that have changed.
  Task<> update_records();
  // After `update_records`. Reads only what was appended to the logs.
  Task<> update_texts();
  // Each stored session, newest first.
  const std::vector<Current>& current() const { return current_; }

 private:
  Task<> read_record(Entry& entry, const SessionStamp& stamp);
  Task<> read_text(Entry& entry, const SessionStamp& stamp);

  Index& index_;
  SessionStore& store_;
  Sessions& sessions_;
  Stop stop_;
  std::vector<SessionStamp> stamps_;
  std::vector<Entry> known_;
  std::deque<Entry> added_;
  std::vector<Current> current_;
};

}  // namespace dsh::query
