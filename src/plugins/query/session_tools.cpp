#include "plugins/query/session_tools.h"

#include "base/timestamp.h"
#include "kernel/plugin.h"

namespace dsh {
namespace query {

EventLine EventLine::of(EventText event, std::optional<EventSurface> surface) {
  return {event.seq, std::move(event.type), format_timestamp(event.time), surface, std::move(event.text)};
}

std::string EventLine::line() const {
  return fmt::format("seq {}, {}, {}{}{}{}{}", seq, type, time, surface ? ", " : "", surface ? name_of(*surface) : "",
                     text.empty() ? "" : ": ", text);
}

Task<std::unique_ptr<SessionLog>> History::open(const Target& target, const ToolCall& call) const {
  Session& caller = call.session();
  const std::string id = target.session_id.empty() ? caller.id() : target.session_id;
  if (id == caller.id()) co_await caller.flush(Durability::written);
  auto log = co_await attempt(sessions.open(id, Access::read));
  if (!log || (*log)->header().cwd != caller.header().cwd)
    co_return fail("SESSION_QUERY_SESSION_NOT_FOUND", "this workspace has no readable session \"{}\"", id);
  co_return std::move(*log);
}

Task<> scan(SessionLog& log, Stop stop, std::function<bool(const SessionEvent&)> visit) {
  for (LogPage page; !page.is_last;) {
    if (stop.stop_requested()) co_await aborted();
    page = co_await log.read(page.end);
    for (const SessionEvent& event : page.events) {
      if (!visit(event)) co_return;
    }
  }
}

}  // namespace query

namespace {

Result<> apply(Context& ctx, const query::ToolConfig& config, Tools& tools, Sessions& sessions, SessionQuery& search) {
  const auto& history = ctx.own<query::History>(config, sessions, search);
  DSH_TRY(query::add_search_tools(ctx, tools, history));
  return query::add_trace_tools(ctx, tools, history);
}

}  // namespace

Plugin tool_session_query_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
