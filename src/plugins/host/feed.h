// What one viewer sees of one session. Nothing is queued for a viewer without room: the feed falls behind, and
// catches up from the log.
#pragma once

#include "plugins/host/history.h"

namespace dsh {

class Feed {
 public:
  // Starts at the session's next event. Await `end` before destroying it.
  Feed(const Context& host, History& history, Viewer& viewer, const Agent& agent, EventDetail detail);

  const Viewer& viewer() const { return viewer_; }
  // With `from`, events are shown again from there.
  void follow(EventDetail detail, std::optional<Seq> from);

  void on_event(const SessionEvent& event);
  void on_status(AgentStatus status);

  // Until the viewer has been shown all that is logged now, or the feed has ended.
  Task<> until_current(Stop stop);
  // Calls `use` once the viewer is current. Its `stop` also fires when the feed ends, which waits for it.
  Task<> with_viewer(std::function<Task<>(Viewer& viewer, Stop stop)> use, Stop stop);

  // Undoes what the viewer has added to the session under this name. What it adds in its place is undone with the feed.
  std::vector<Effect>& replace_additions(const std::string& name);

  Task<> end(bool session_closed);

 private:
  void fall_behind();
  Task<> catch_up();
  Task<> show_page();

  const Context& host_;
  History& history_;
  Viewer& viewer_;
  std::string id_;
  EventDetail detail_;
  Seq head_;  // Of the log.
  Seq next_;  // To show.
  bool behind_ = false;
  std::optional<AgentStatus> owed_status_;
  StringMap<std::vector<Effect>> additions_;
  size_t users_ = 0;
  Canceller ended_;
  Condition changed_;
  TaskScope catching_up_;
};

}  // namespace dsh
