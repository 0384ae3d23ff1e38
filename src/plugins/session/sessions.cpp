#include "plugins/session/sessions.h"

#include <algorithm>

#include "base/os/system.h"
#include "base/text.h"
#include "kernel/events.h"
#include "kernel/plugin.h"

namespace dsh {
namespace {

SessionHeader new_header(std::string cwd, std::string preset) {
  return {.id = "session-" + os::random_uuid(),
          .created_at = os::now_ms(),
          .cwd = std::move(cwd),
          .agent_preset = std::move(preset)};
}

Result<> cut_after_turn(std::vector<SessionEvent>& events, int turns) {
  const auto end = std::ranges::find_if(events, [&](const SessionEvent& event) {
    const auto* turn_end = event.as<logged::TurnEnd>();
    return turn_end && turn_end->turn == turns;
  });
  if (end == events.end() && turns != 0) return fail("INVALID_BOUNDARY", "the session has no finished turn {}", turns);
  events.erase(turns == 0 ? events.begin() : end + 1, events.end());
  return {};
}

void apply(Context& ctx, SessionStore& store) { ctx.provide<Sessions>(ctx, store); }

}  // namespace

Effect Sessions::add_projection(Context& ctx, const ProjectionType& type) {
  types_.push_back(&type);
  return ctx.defer([this, &type] {
    types_.erase(std::ranges::find(types_, &type));
    if (std::ranges::count(types_, &type) > 0) return;
    for (Session* session : live_) session->projections_.remove(type);
  });
}

Projections Sessions::new_projections() const {
  Projections projections;
  for (const ProjectionType* type : types_) {
    if (!projections.find(*type)) projections.add(*type);
  }
  return projections;
}

Task<> Sessions::replay(SessionLog& log, EventVisitor visit) {
  if (const auto damage = co_await log.replay(std::move(visit)))
    ctx_.notice(fmt::format("session {}: {}", log.header().id, *damage));
}

Task<> Sessions::load(SessionLog& log, Projections& projections) {
  if (const auto cache = co_await log.read_cache(); cache && projections.load_cache(*cache)) co_return;
  co_await replay(log, [&](const SessionEvent& event) { projections.apply(event); });
}

std::unique_ptr<Session> Sessions::go_on_from(std::unique_ptr<SessionLog> log, Projections projections) {
  auto session = std::make_unique<Session>(*this, ctx_.scope(), std::move(log), std::move(projections));
  const Progress& progress = session->progress();
  if (!progress.unknown_types.empty()) {
    ctx_.notice(fmt::format("session {}: its log has events of an unknown type: {}. They are kept, and have no effect.",
                            session->id(), text::join(progress.unknown_types, ", ")));
  }
  for (const auto& [call, started] : progress.open_calls) {
    if (started)
      ctx_.notice(fmt::format("session {}: a {} call was interrupted; its outcome is unknown, and it is not run again",
                              session->id(), call.name));
  }
  session->end_turn({TurnEnding::interrupted});
  if (!progress.ends_with_seed) session->append(logged::EndSeed());
  return session;
}

Sessions::Opened Sessions::create(std::string cwd, std::string preset) {
  if (!text::is_clean(cwd)) co_return fail("INVALID_WORKSPACE", "the path {} is not UTF-8; rename the folder", cwd);
  auto log = co_await store_.create(new_header(std::move(cwd), std::move(preset)));
  co_return std::make_unique<Session>(*this, ctx_.scope(), std::move(log), new_projections());
}

Sessions::Opened Sessions::resume(std::string id) {
  auto log = co_await store_.open(std::move(id), Access::write);
  Projections projections = new_projections();
  co_await load(*log, projections);
  co_return go_on_from(std::move(log), std::move(projections));
}

Sessions::Opened Sessions::fork(std::string parent_id, std::optional<int> turns) {
  const auto parent = co_await store_.open(std::move(parent_id), Access::read);
  std::vector<SessionEvent> events;
  co_await replay(*parent, [&](const SessionEvent& event) { events.push_back(event); });
  if (turns) co_await cut_after_turn(events, *turns);

  SessionHeader header = new_header(parent->header().cwd, parent->header().agent_preset);
  header.parent_session = parent->header().id;
  header.seed_length = std::ssize(events);
  auto log = co_await store_.create(std::move(header));
  Projections projections = new_projections();
  for (const SessionEvent& event : events) {
    log->append(event);
    projections.apply(event);
  }
  co_return go_on_from(std::move(log), std::move(projections));
}

Task<> Sessions::read(std::string id, std::function<void(const SessionHeader&)> on_header, EventVisitor visit) {
  const auto log = co_await store_.open(std::move(id), Access::read);
  on_header(log->header());
  co_await replay(*log, std::move(visit));
}

Task<> Sessions::remove(std::string id) {
  co_await store_.remove(id);
  co_await serial(ctx_.scope(), SessionDeleted{id});
}

Plugin session_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
