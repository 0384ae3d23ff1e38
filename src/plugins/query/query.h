// The `sessionQuery` seam: lists and searches all stored sessions, as they are at the time of the call.
#pragma once

#include "base/async.h"
#include "plugins/query/event_text.h"
#include "plugins/session/views.h"

namespace dsh {

struct SessionRecord {
  std::string id;
  std::string cwd;
  std::string parent;
  bool is_subagent = false;
  int64_t created_at = 0;
  int64_t updated_ns = 0;
  Summary summary;
  std::string fault;  // Why it cannot be read. Then only its id and `updated_ns` are known.

  int64_t updated_at() const { return updated_ns / 1'000'000; }
};

struct SearchRequest {
  std::string text;  // Plain words, never a syntax.
  std::function<bool(const SessionRecord&)> wants_session;
  EventFilter events;
  std::optional<size_t> limit;
};

struct SearchHit {
  SessionRecord session;
  EventText event;  // The one with the most terms. Its text is a snippet.
};

struct SearchResult {
  std::vector<SearchHit> hits;  // Newest session first.
  bool has_more = false;
  size_t unreadable = 0;  // Sessions that could not be searched.
};

class SessionQuery {
 public:
  static constexpr std::string_view key = "sessionQuery";
  virtual ~SessionQuery() = default;

  // Newest first.
  virtual Task<std::vector<SessionRecord>> list(Stop stop) = 0;
  // The sessions that hold every term. Fails with SESSION_QUERY_INVALID_QUERY or SESSION_QUERY_SEARCH_DISABLED.
  virtual Task<SearchResult> search(SearchRequest request, Stop stop) = 0;
  // Gives unused space back, and returns how many bytes that is.
  virtual Task<int64_t> reclaim(bool dry_run, Stop stop) = 0;
};

}  // namespace dsh
