#include "plugins/host/feed.h"

namespace dsh {

Feed::Feed(const Context& host, History& history, Viewer& viewer, const Agent& agent, EventDetail detail)
    : host_(host),
      history_(history),
      viewer_(viewer),
      id_(agent.id()),
      detail_(detail),
      head_(agent.session().progress().next_seq),
      next_(head_) {}

void Feed::follow(EventDetail detail, std::optional<Seq> from) {
  detail_ = detail;
  next_ = detail == EventDetail::none ? head_ : std::min(from.value_or(next_), head_);
  if (next_ < head_) fall_behind();
}

void Feed::on_event(const SessionEvent& event) {
  if (event.seq < head_) return;  // It was logged before the feed began, and is announced only now.
  head_ = event.seq + 1;
  if (behind_) return;
  if (includes(detail_, event)) {
    if (!viewer_.has_room()) return fall_behind();
    viewer_.show(id_, event);
  }
  next_ = head_;
}

void Feed::on_status(AgentStatus status) {
  if (!behind_ && viewer_.has_room()) return viewer_.show_status(id_, status);
  owed_status_ = status;
  fall_behind();
}

void Feed::fall_behind() {
  if (!std::exchange(behind_, true)) catching_up_.spawn(catch_up());
}

Task<> Feed::show_page() {
  const LogPage page = co_await history_.page_at(id_, next_, ended_.token());
  if (ended_.token().stop_requested()) co_return;  // No event may follow the news that the session has closed.
  if (page.is_last && page.end.events <= next_ && next_ < head_) co_await fail("DAMAGED", "its log ends before them");
  for (const SessionEvent& event : page.events) {
    if (event.seq != next_ || next_ == head_) continue;
    ++next_;
    if (includes(detail_, event)) viewer_.show(id_, event);
  }
}

Task<> Feed::catch_up() {
  do {
    const Turnstile::Pass pass = co_await viewer_.admit_bulk(ended_.token());
    if (detail_ == EventDetail::none) next_ = head_;
    const Result<> shown = next_ < head_ ? co_await attempt(show_page()) : Result<>();
    if (ended_.token().stop_requested()) co_return;
    if (!shown) {
      host_.notice(fmt::format("session {}: events {} to {} could not be sent: {}", id_, next_, head_ - 1,
                               shown.error().message));
      next_ = head_;
    }
    changed_.notify();
  } while (next_ < head_);
  behind_ = false;
  if (const auto status = std::exchange(owed_status_, {})) viewer_.show_status(id_, *status);
}

Task<> Feed::until_current(Stop stop) {
  return changed_.until([this, wanted = head_] { return next_ >= wanted || ended_.token().stop_requested(); },
                        std::move(stop));
}

Task<> Feed::with_viewer(std::function<Task<>(Viewer&, Stop)> use, Stop stop) {
  Canceller either(stop);
  const OnStop on_end(ended_.token(), [&] { either.cancel(); });
  ++users_;
  const Finally done([this] {
    --users_;
    changed_.notify();
  });
  co_await until_current(either.token());
  if (either.token().stop_requested()) co_await aborted();
  co_await use(viewer_, either.token());
}

std::vector<Effect>& Feed::replace_additions(const std::string& name) {
  for (Effect& effect : std::exchange(additions_[name], {})) effect.undo();
  return additions_[name];
}

Task<> Feed::end(bool session_closed) {
  if (session_closed && !ended_.token().stop_requested()) viewer_.show_closed(id_);
  ended_.cancel();
  changed_.notify();
  for (const auto& [name, effects] : additions_) replace_additions(name);
  co_await changed_.until([this] { return users_ == 0; });
  co_await catching_up_.join();
}

}  // namespace dsh
