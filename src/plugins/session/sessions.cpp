#include "plugins/session/sessions.h"

#include <algorithm>

#include "base/os/system.h"
#include "base/text.h"
#include "kernel/events.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/session/lifecycle.h"
#include "plugins/session/other_stores.h"
#include "plugins/session/paths.h"

namespace dsh {
namespace {

// Escaped, an id must fit a file's name.
constexpr size_t max_stored_id_bytes = 255;

Result<SessionHeader> new_header(std::string cwd, std::string preset, std::string id) {
  if (id.size() > max_stored_id_bytes || id_to_file_name(id).size() > max_stored_id_bytes) {
    return fail("INVALID_SESSION_ID",
                "the session id is too long: it may have {} letters, digits, dots and dashes, and any other character "
                "counts as five",
                max_stored_id_bytes);
  }
  if (text::one_line(id, max_stored_id_bytes * 2) != id || id.contains('\t'))
    return fail("INVALID_SESSION_ID", "a session id must be one line of printable text, with no space at its ends");
  return SessionHeader{.id = id.empty() ? "session-" + os::random_uuid() : std::move(id),
                       .created_at = os::now_ms(),
                       .cwd = std::move(cwd),
                       .agent_preset = preset == SessionHeader::standard_preset ? "" : std::move(preset)};
}

Task<> copy_seed(SessionLog& parent, SessionLog& copy, Projections& projections) {
  const Seq count = *copy.header().seed_length;
  for (LogPage page; page.end.events < count;) {
    if (page.is_last) co_await fail("DAMAGED", "the log of session {} shrank while it was copied", parent.header().id);
    page = co_await parent.read(page.end);
    for (const SessionEvent& event : page.events) {
      if (event.seq == count) break;
      copy.append(event);
      projections.apply(event);
    }
    if (page.end.events < count) co_await copy.flush(Durability::written);
  }
}

void apply(Context& ctx, SessionStore& store, Launch& launch) { ctx.provide<Sessions>(ctx, store, launch.home); }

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

Session* Sessions::find_live(std::string_view id) const {
  const auto found =
      std::ranges::find_if(live_, [&](Session* session) { return session->log_ && session->id() == id; });
  return found == live_.end() ? nullptr : *found;
}

std::string Sessions::hidden_sessions() const {
  const std::vector<std::string> others = other_stores(home_, store_.location());
  if (others.empty()) return "";
  return fmt::format(
      "other sessions are stored in {}, which this configuration does not read; `dsh import` with that "
      "path copies them here",
      text::join(others, " and "));
}

Task<std::vector<StoredSession>> Sessions::list(std::optional<std::string> cwd, size_t limit) {
  if (std::string hidden = hidden_sessions(); !hidden.empty()) ctx_.notice(std::move(hidden));
  return store_.list(std::move(cwd), limit);
}

Task<std::unique_ptr<SessionLog>> Sessions::create_log(SessionHeader header) {
  co_await remember_store(home_, store_.location());
  co_return co_await store_.create(std::move(header));
}

Task<std::unique_ptr<SessionLog>> Sessions::open(std::string id, Access access) {
  auto log = co_await attempt(store_.open(std::move(id), access));
  if (!log && log.error().code == "SESSION_NOT_FOUND") {
    if (const std::string hidden = hidden_sessions(); !hidden.empty()) log.error().message += "; " + hidden;
  }
  co_return co_await std::move(log);
}

Task<Seq> Sessions::replay(SessionLog& log, LogMark from, EventVisitor visit) {
  const Seq first = from.events;
  const Replayed replayed = co_await replay_log(log, std::move(from), std::move(visit));
  if (!replayed.damage.empty()) {
    ctx_.notice(fmt::format("session {}: its log is damaged after {} events: {}", log.header().id, replayed.end.events,
                            replayed.damage));
  }
  co_return replayed.end.events - first;
}

Task<Seq> Sessions::load(SessionLog& log, Projections& projections) {
  std::optional<Checkpoint> cache = co_await log.read_cache();
  if (!cache || !co_await log.holds(cache->mark)) cache.emplace();
  Projections missing = projections.load_cache(std::exchange(cache->bytes, {}));
  const Seq cached = cache->mark.events;
  const Seq replayed = co_await replay(log, missing.empty() ? cache->mark : LogMark(), [&](const SessionEvent& event) {
    missing.apply(event);
    if (event.seq >= cached) projections.apply(event);
  });
  projections.adopt(std::move(missing));
  co_return replayed;
}

std::unique_ptr<Session> Sessions::go_on_from(std::unique_ptr<SessionLog> log, Projections projections,
                                              Seq uncached_events) {
  auto session =
      std::make_unique<Session>(*this, ctx_.scope(), std::move(log), std::move(projections), uncached_events);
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

Sessions::Opened Sessions::create(std::string cwd, std::string preset, std::string id) {
  if (!text::is_clean(cwd)) co_return fail("INVALID_WORKSPACE", "the path {} is not UTF-8; rename the folder", cwd);
  SessionHeader header = co_await new_header(std::move(cwd), std::move(preset), std::move(id));
  emit(ctx_.scope(), SessionCreating{{}, header});
  auto log = co_await create_log(std::move(header));
  co_return std::make_unique<Session>(*this, ctx_.scope(), std::move(log), new_projections());
}

Sessions::Opened Sessions::resume(std::string id) {
  auto log = co_await open(std::move(id), Access::write);
  Projections projections = new_projections();
  const Seq uncached = co_await load(*log, projections);
  co_return go_on_from(std::move(log), std::move(projections), uncached);
}

Task<Seq> Sessions::count_seed(SessionLog& parent, std::optional<int> turns) {
  if (!turns) co_return (co_await inspect<Progress>(parent)).next_seq;
  if (*turns == 0) co_return 0;
  std::optional<Seq> count;
  co_await replay(parent, {}, [&](const SessionEvent& event) {
    if (const auto* end = event.as<logged::TurnEnd>(); end && end->turn == *turns && !count) count = event.seq + 1;
  });
  if (!count) co_return fail("INVALID_BOUNDARY", "the session has no finished turn {}", *turns);
  co_return *count;
}

Sessions::Opened Sessions::fork(std::string parent_id, std::optional<int> turns, std::string id) {
  const auto parent = co_await open(std::move(parent_id), Access::read);
  SessionHeader header = co_await new_header(parent->header().cwd, parent->header().agent_preset, std::move(id));
  header.parent_session = parent->header().id;
  header.seed_length = co_await count_seed(*parent, turns);

  auto log = co_await create_log(header);
  Projections projections = new_projections();
  if (const Result<> copied = co_await attempt(copy_seed(*parent, *log, projections)); !copied) {
    log.reset();
    std::ignore = co_await attempt(store_.remove(header.id));
    co_await copied;
  }
  co_return go_on_from(std::move(log), std::move(projections), *header.seed_length);
}

Task<> Sessions::read(std::string id, std::function<void(const SessionHeader&)> on_header, EventVisitor visit) {
  const auto log = co_await open(std::move(id), Access::read);
  on_header(log->header());
  co_await replay(*log, {}, std::move(visit));
}

Task<> Sessions::remove(std::string id) {
  SessionDeleting deleting{{}, id};
  co_await waterfall(ctx_.scope(), deleting, [&] -> Task<Nothing> {
    co_await store_.remove(id);
    co_await serial(ctx_.scope(), SessionDeleted{id});
    co_return {};
  });
}

Plugin session_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
