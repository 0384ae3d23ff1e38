// `session_search` and `session_event_search`.
#include <algorithm>
#include <deque>

#include "base/timestamp.h"
#include "plugins/query/session_tools.h"
#include "plugins/query/words.h"

namespace dsh::query {
namespace {

constexpr size_t snippet_characters = 240;
constexpr std::string_view query_doc = "Plain words, all of which must occur.";
constexpr std::string_view time_doc = "Like 2026-01-31T09:00:00Z.";

struct Period {
  std::optional<std::string> from;
  std::optional<std::string> to;

  Result<Range> range() const {
    const auto read = [](const std::optional<std::string>& text, int64_t otherwise) -> Result<int64_t> {
      if (const std::optional<int64_t> time = text ? parse_timestamp(*text) : otherwise) return *time;
      return fail("SESSION_QUERY_INVALID_FILTER", "\"{}\" is not a time with a zone. {}", *text, time_doc);
    };
    return Range{DSH_TRY(read(from, INT64_MIN)), DSH_TRY(read(to, INT64_MAX))};
  }
};

struct EventArgs {
  std::string query;
  std::optional<Seq> seq_from;
  std::optional<Seq> seq_to;
  Period period;
  std::vector<std::string> types;
  std::vector<EventSurface> surfaces;

  Result<EventFilter> filter() const {
    return EventFilter{{seq_from.value_or(0), seq_to.value_or(INT64_MAX)}, DSH_TRY(period.range()), types, surfaces};
  }
};

enum class Availability : uint8_t { live, persisted };
constexpr auto names_of(Availability /*tag*/) { return std::to_array<std::string_view>({"live", "persisted"}); }

struct SessionSearchArgs : EventArgs {
  std::vector<std::string> ids;
  std::vector<std::string> parent_ids;
  bool include_roots = false;
  std::vector<Availability> availability;
  Period created;

  bool wants_lineage(const SessionRecord& record) const {
    if (!ids.empty() && std::ranges::count(ids, record.id) == 0) return false;
    if (parent_ids.empty() && !include_roots) return true;
    return record.parent.empty() ? include_roots : std::ranges::count(parent_ids, record.parent) > 0;
  }
  void describe(Fields& fields) {
    fields.required("query", query, query_doc);
    fields.sparse("session_ids", ids);
    fields.sparse("parent_session_ids", parent_ids, "Only their direct forks and children.");
    fields.sparse("include_root_sessions", include_roots, "Adds sessions with no parent to that filter.");
    fields.sparse("availability", availability);
    fields.optional("created_at_from", created.from, time_doc);
    fields.optional("created_at_to", created.to);
    fields.optional("event_seq_from", seq_from);
    fields.optional("event_seq_to", seq_to);
    fields.optional("event_time_from", period.from);
    fields.optional("event_time_to", period.to);
    fields.sparse("event_types", types, "Such as user/message, assistant/message, tool/call, tool/result.");
    fields.sparse("event_surfaces", surfaces);
  }
};

struct EventSearchArgs : EventArgs {
  Target target;

  void describe(Fields& fields) {
    fields.required("query", query, query_doc);
    target.describe(fields);
    fields.optional("seq_from", seq_from);
    fields.optional("seq_to", seq_to);
    fields.optional("time_from", period.from, time_doc);
    fields.optional("time_to", period.to);
    fields.sparse("event_types", types);
    fields.sparse("surfaces", surfaces, "shadowed: taken out of the context by compaction.");
  }
};

struct SessionHit {
  std::string id;
  std::string title;
  EventLine event;

  std::string line() const { return fmt::format("{} {}\n  {}", id, to_json_text(title), event.line()); }
  void describe(Fields& fields) {
    fields.required("sessionId", id);
    fields.required("title", title);
    fields.required("event", event);
  }
};

template <class Hit>
struct Hits {
  std::vector<Hit> hits;
  bool truncated = false;

  std::string render() const {
    std::string text = hits.empty() ? "No matches." : "Matches, newest first:";
    for (const Hit& hit : hits) text += '\n' + hit.line();
    return truncated ? text + "\nThere are older matches. Add words or filters to reach them." : text;
  }
  void describe(Fields& fields) {
    fields.required("hits", hits);
    fields.required("truncated", truncated);
  }
};

Task<Hits<SessionHit>> search_sessions(const History& history, const SessionSearchArgs& args, ToolCall& call) {
  const Range created = co_await args.created.range();
  const bool only_live =
      !args.availability.empty() && std::ranges::count(args.availability, Availability::persisted) == 0;
  const auto wanted = [&, &caller = call.session().header()](const SessionRecord& record) {
    return record.cwd == caller.cwd && record.id != caller.id && created.holds(record.created_at) &&
           args.wants_lineage(record) && (!only_live || history.sessions.find_live(record.id));
  };
  SearchResult result = co_await history.query.search(
      {args.query, wanted, co_await args.filter(), static_cast<size_t>(history.config.max_search_results)}, call.stop);
  Hits<SessionHit> found{.truncated = result.has_more};
  for (auto& [session, event] : result.hits)
    found.hits.push_back({session.id, session.summary.title, EventLine::of(std::move(event))});
  co_return found;
}

// One log is read directly, which needs no index.
Task<Hits<EventLine>> search_events(const History& history, const EventSearchArgs& args, ToolCall& call) {
  const Terms terms = co_await Terms::parse(args.query);
  const EventFilter filter = co_await args.filter();
  const auto log = co_await history.open(args.target, call);
  const bool is_own = log->header().id == call.session().id();
  const StepId this_step = call.session().progress().at;
  const std::vector<Seq> current =
      is_own ? call.session().surface().seqs : (co_await history.sessions.inspect<Surface>(*log)).seqs;

  std::deque<EventLine> newest;
  bool truncated = false;
  co_await scan(*log, call.stop, [&](const SessionEvent& event) {
    // The call must not find itself.
    if (const auto* step = event.as<logged::StepStart>(); step && is_own && *step == this_step) return false;
    EventText searched = EventText::of(event);
    if (searched.text.empty() || terms.found_in(searched.text) != terms.all() || !filter.accepts(searched, current))
      return true;
    searched.text = terms.snippet(searched.text, snippet_characters);
    newest.push_front(EventLine::of(std::move(searched), surface_of(event.seq, event.on_surface, current)));
    if (std::ssize(newest) <= history.config.max_search_results) return true;
    newest.pop_back();
    truncated = true;
    return true;
  });
  co_return {{newest.begin(), newest.end()}, truncated};
}

}  // namespace

Result<> add_search_tools(Context& ctx, Tools& tools, const History& history) {
  const Millis limit(history.config.search_timeout_ms);
  DSH_TRY(tools.add(
      ctx, Tool<SessionSearchArgs, Hits<SessionHit>>{
               .name = "session_search",
               .description = "Search this workspace's other sessions for earlier work. Gives each one's best match.",
               .run = std::bind_front(search_sessions, std::cref(history)),
               .render = &Hits<SessionHit>::render,
               .time_limit = limit}));
  DSH_TRY(tools.add(
      ctx,
      Tool<EventSearchArgs, Hits<EventLine>>{
          .name = "session_event_search",
          .description = "Search the events of one session, including what compaction has taken out of your context. "
                         "Read a match whole with session_event_read.",
          .run = std::bind_front(search_events, std::cref(history)),
          .render = &Hits<EventLine>::render,
          .time_limit = limit}));
  return {};
}

}  // namespace dsh::query
