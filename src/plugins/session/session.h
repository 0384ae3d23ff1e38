// A live session: the one writer of a log, and the projections of that log. Events are not kept in memory.
#pragma once

#include "kernel/modes.h"
#include "plugins/session/projection.h"
#include "plugins/session/store.h"
#include "plugins/session/views.h"

namespace dsh {

class Scope;
class Sessions;

template <class Data>
concept HasMessage = requires(Data data) { data.message; };
template <class Data>
concept Ignorable = Data::ignorable;

struct Placement {
  std::optional<std::vector<Seq>> sources;  // The earlier events that this one is made from.
  std::optional<Replacement> replaces;
};

class Session {
 public:
  // Use the `sessions` service.
  Session(Sessions& owner, const Scope& scope, std::unique_ptr<SessionLog> log, Projections projections,
          Seq uncached_events = 0);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  const SessionHeader& header() const { return header_; }
  const std::string& id() const { return header_.id; }

  // Logs the event, folds it into the projections, and announces it as `session/event`.
  template <Described Data>
  Seq append(Data data, Placement placement = {}) {
    SessionEvent event{.type = std::string(Data::type),
                       .data = AnyValue::of(std::move(data)),
                       .on_surface = HasMessage<Data>,
                       .ignorable = Ignorable<Data>};
    event.replaces = std::move(placement.replaces);
    event.sources = std::move(placement.sources);
    return commit(std::move(event));
  }
  Task<> flush(Durability durability);

  // Ends whatever the log has left open. A call without a result is answered, never run.
  void end_turn(TurnOutcome outcome);

  const Surface& surface() const { return projections_.get<Surface>(); }
  const Progress& progress() const { return projections_.get<Progress>(); }
  const Inbox& inbox() const { return projections_.get<Inbox>(); }

  // The state of a projection that was registered with `Sessions::project`. It suspends only to catch up, when the
  // projection is newer than this session.
  template <class State>
  Task<const State*> view() {
    co_return static_cast<const State*>(co_await catch_up(projection_of<State>));
  }

  // The same without waiting: null if the projection would have to catch up.
  template <class State>
  const State* find_view() const {
    return static_cast<const State*>(projections_.find(projection_of<State>));
  }

  // Folds the stored log anew, up to the latest event.
  Task<Projections> refold(const ProjectionType& type);

  // Where its events are announced.
  void set_scope(const Scope& scope) { scope_ = &scope; }

  // Syncs the log, stores the cache and gives up the lock. Nothing may be appended afterwards.
  Task<> close();

 private:
  friend class Sessions;

  Seq commit(SessionEvent event);
  void announce(const SessionEvent& event);
  Task<void*> catch_up(const ProjectionType& type);
  Task<> checkpoint();

  Sessions& owner_;
  const Scope* scope_;
  SessionHeader header_;
  std::unique_ptr<SessionLog> log_;
  Projections projections_;
  Seq next_seq_;
  int64_t uncached_work_;  // What a resume would have to replay, counted in chunks.
  int64_t cache_bytes_ = 0;
  bool announcing_ = false;
  std::vector<SessionEvent> unannounced_;
};

struct SessionAppended {
  static constexpr std::string_view name = "session/event";
  using Mode = Emit;

  Session& session;
  const SessionEvent& event;

  void describe(Fields& fields) { fields.required("event", const_cast<SessionEvent&>(event)); }
};

// For plugins that keep a copy of the log elsewhere: awaited with each sync.
struct SessionFlush : Nothing {
  static constexpr std::string_view name = "session/flush";
  using Mode = Parallel;

  Session& session;
};

}  // namespace dsh
