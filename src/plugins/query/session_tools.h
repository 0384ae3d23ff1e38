// What the five `session_*` tools share. A model sees only the sessions of its own workspace.
#pragma once

#include "plugins/query/query.h"
#include "plugins/session/sessions.h"
#include "plugins/tools/tools.h"

namespace dsh::query {

struct ToolConfig {
  int max_search_results = 100;
  int search_timeout_ms = 30'000;

  void describe(Fields& fields) {
    fields.optional("maxSearchResults", max_search_results, "The most hits that one search gives.").at_least(1);
    fields.optional("searchTimeoutMs", search_timeout_ms, "The time limit of a search.").at_least(1);
  }
};

struct Target {
  std::string session_id;

  void describe(Fields& fields) { fields.sparse("session_id", session_id, "Defaults to this session."); }
};

// An event, as the tools show it.
struct EventLine {
  Seq seq = 0;
  std::string type;
  std::string time;
  std::optional<EventSurface> surface;
  std::string text;

  static EventLine of(EventText event, std::optional<EventSurface> surface = {});
  std::string line() const;
  void describe(Fields& fields) {
    fields.required("seq", seq);
    fields.required("type", type);
    fields.required("time", time);
    fields.optional("surface", surface);
    fields.sparse("text", text);
  }
};

struct History {
  const ToolConfig& config;
  Sessions& sessions;
  SessionQuery& query;

  // Fails with SESSION_QUERY_SESSION_NOT_FOUND, alike for a missing session and for another workspace's.
  Task<std::unique_ptr<SessionLog>> open(const Target& target, const ToolCall& call) const;
};

// Visits events until `visit` returns false.
Task<> scan(SessionLog& log, Stop stop, std::function<bool(const SessionEvent&)> visit);

Result<> add_search_tools(Context& ctx, Tools& tools, const History& history);
Result<> add_trace_tools(Context& ctx, Tools& tools, const History& history);

}  // namespace dsh::query
