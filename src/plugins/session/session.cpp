#include "plugins/session/session.h"

#include "base/os/system.h"
#include "kernel/events.h"
#include "plugins/session/sessions.h"

namespace dsh {

Session::Session(Sessions& owner, const Scope& scope, std::unique_ptr<SessionLog> log, Projections projections)
    : owner_(owner),
      scope_(&scope),
      header_(log->header()),
      log_(std::move(log)),
      projections_(std::move(projections)),
      next_seq_(progress().next_seq) {
  owner_.live_.insert(this);
}

Session::~Session() { owner_.live_.erase(this); }

Seq Session::commit(SessionEvent event) {
  DSH_ASSERT(log_ != nullptr);
  const Seq seq = event.seq = next_seq_++;
  event.time = os::now_ms();
  log_->append(event);
  projections_.apply(event);
  // A listener may append in its turn, and all listeners must still see the events in order.
  if (std::exchange(announcing_, true)) {
    unannounced_.push_back(std::move(event));
    return seq;
  }
  announce(event);
  while (!unannounced_.empty()) {
    for (const SessionEvent& later : std::exchange(unannounced_, {})) announce(later);
  }
  announcing_ = false;
  return seq;
}

void Session::announce(const SessionEvent& event) { emit(*scope_, SessionAppended{*this, event}); }

Task<> Session::flush(Durability durability) {
  if (const Result<> flushed = co_await attempt(log_->flush(durability)); !flushed) {
    co_await fail(
        flushed.error().code,
        "the session log cannot be written, so nothing more was done: {}. Mend that, then resume the session.",
        flushed.error().message);
  }
  if (durability == Durability::synced) co_await parallel(*scope_, SessionFlush{{}, *this});
}

void Session::end_turn(TurnOutcome outcome) {
  const Progress open = progress();
  for (const auto& [call, started] : open.open_calls) {
    const char* text =
        started
            ? "Error: this call was interrupted, and its outcome is unknown. Check what it did before you repeat it."
            : "Error: this call was interrupted before it started, and had no effect.";
    const ToolError error = started ? ToolError{"ToolOutcomeUnknownError", "TOOL_OUTCOME_UNKNOWN"}
                                    : ToolError{"ToolNotStartedError", "TOOL_NOT_STARTED"};
    Message message = Message::from_tool({call.id, {TextBlock{text}}, true});
    message.id = fmt::format("interrupted-tool-result-{}-{}", call.id, next_seq_);
    append(logged::ToolResult{open.at, std::move(message), error},
           started ? Placement{std::vector{*started}} : Placement());
  }
  if (open.in_step) append(logged::StepEnd{open.at});
  // They never reached the model, and nobody turned them down, so they wait for the next turn.
  if (!inbox().claimed.empty() && outcome.kind != TurnEnding::blocked && outcome.kind != TurnEnding::completed) {
    append(logged::InboxSpliced{.target = InboxTarget::next_step, .inserted = inbox().claimed});
  }
  if (open.in_turn) append(logged::TurnEnd{open.at.turn, std::move(outcome)});
}

Task<Projections> Session::refold(const ProjectionType& type) {
  Projections folded;
  folded.add(type);
  for (Seq next = 0; next < next_seq_;) {  // More may be appended while the log is being read.
    co_await flush(Durability::written);
    const Seq before = next;
    co_await log_->replay([&](const SessionEvent& event) {
      if (event.seq != next) return;
      folded.apply(event);
      ++next;
    });
    if (next == before) co_return fail("DAMAGED", "the log of session {} no longer holds event {}", id(), next);
  }
  co_return folded;
}

Task<void*> Session::catch_up(const ProjectionType& type) {
  if (!projections_.find(type)) {
    Projections folded = co_await refold(type);
    if (!projections_.find(type)) projections_.adopt(std::move(folded));
  }
  co_return projections_.find(type);
}

Task<> Session::close() {
  const Finally unlock([this] { log_.reset(); });
  co_await flush(Durability::synced);
  std::ignore = co_await attempt(log_->write_cache(projections_.to_cache()));  // Its loss costs only time.
}

}  // namespace dsh
