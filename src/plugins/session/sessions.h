// The `sessions` service: creates, resumes, forks and reads sessions, on whichever store is mounted.
#pragma once

#include <unordered_set>

#include "kernel/context.h"
#include "plugins/session/session.h"

namespace dsh {

class Sessions {
 public:
  static constexpr std::string_view key = "sessions";
  using Opened = Task<std::unique_ptr<Session>>;

  Sessions(Context& ctx, SessionStore& store, std::string home) : ctx_(ctx), store_(store), home_(std::move(home)) {}
  ~Sessions() { DSH_ASSERT(live_.empty()); }

  // Each session must be closed, and destroyed before its holder unloads. An empty `id` is made up; a chosen one
  // can fail with INVALID_SESSION_ID or SESSION_ALREADY_EXISTS.
  Opened create(std::string cwd, std::string preset = {}, std::string id = {});
  // Repairs what a crash left. Fails as `SessionStore::open` does.
  Opened resume(std::string id);
  // Copies the log, or its first `turns` turns, into a new session. The parent may be live in another process.
  Opened fork(std::string parent_id, std::optional<int> turns, std::string id = {});

  // Keeps a projection up to date in every session, for `Session::view`.
  template <Described State>
  Effect project(Context& ctx) {
    return add_projection(ctx, projection_of<State>);
  }

  // These read a stored session, and change nothing.
  Task<std::vector<StoredSession>> list(std::optional<std::string> cwd, size_t limit);
  Task<> read(std::string id, std::function<void(const SessionHeader&)> on_header, EventVisitor visit);
  template <Described State>
  Task<State> inspect(std::string id) {
    const auto log = co_await open(std::move(id), Access::read);
    co_return co_await inspect<State>(*log);
  }
  template <Described State>
  Task<State> inspect(SessionLog& log) {
    Projections projections;
    projections.add(projection_of<State>);
    co_await load(log, projections);
    co_return projections.get<State>();
  }
  // Null unless the session is open in this process.
  Session* find_live(std::string_view id) const;

  // For work on logs as they are stored. They fail as the store's do.
  Task<std::unique_ptr<SessionLog>> create_log(SessionHeader header);
  Task<std::unique_ptr<SessionLog>> open(std::string id, Access access);
  // A sentence about sessions that the mounted store cannot see; empty if there are none.
  std::string hidden_sessions() const;

  Task<> remove(std::string id);

 private:
  friend class Session;

  Effect add_projection(Context& ctx, const ProjectionType& type);
  Projections new_projections() const;
  // Returns how many events the cache did not cover.
  Task<Seq> load(SessionLog& log, Projections& projections);
  Task<Seq> replay(SessionLog& log, LogMark from, EventVisitor visit);
  Task<Seq> count_seed(SessionLog& parent, std::optional<int> turns);
  std::unique_ptr<Session> go_on_from(std::unique_ptr<SessionLog> log, Projections projections, Seq uncached_events);

  Context& ctx_;
  SessionStore& store_;
  std::string home_;
  std::vector<const ProjectionType*> types_{&projection_of<Progress>, &projection_of<Surface>, &projection_of<Inbox>,
                                            &projection_of<Summary>};
  std::unordered_set<Session*> live_;
};

// For plugins that keep something of their own for each session.
struct SessionDeleted {
  static constexpr std::string_view name = "session/deleted";
  using Mode = Serial;

  std::string id;

  void describe(Fields& fields) { fields.required("id", id); }
};

}  // namespace dsh
