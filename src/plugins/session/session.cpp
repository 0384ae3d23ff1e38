#include "plugins/session/session.h"

#include "base/os/system.h"
#include "kernel/events.h"
#include "plugins/session/sessions.h"

namespace dsh {
namespace {

// A checkpoint is due after about 1,000 events. A larger one comes more rarely, so that its cost for each step stays
// the same.
constexpr int64_t chunks_per_event = 8;
constexpr int64_t least_work_per_checkpoint = 1024 * chunks_per_event;
constexpr int64_t cache_bytes_per_work = 64;

}  // namespace

Session::Session(Sessions& owner, const Scope& scope, std::unique_ptr<SessionLog> log, Projections projections,
                 Seq uncached_events)
    : owner_(owner),
      scope_(&scope),
      header_(log->header()),
      log_(std::move(log)),
      projections_(std::move(projections)),
      next_seq_(progress().next_seq),
      uncached_work_(uncached_events * chunks_per_event) {
  owner_.live_.insert(this);
}

Session::~Session() { owner_.live_.erase(this); }

Seq Session::commit(SessionEvent event) {
  DSH_ASSERT(log_ != nullptr);
  const Seq seq = event.seq = next_seq_++;
  event.time = os::now_ms();
  log_->append(event);
  projections_.apply(event);
  uncached_work_ += event.type == logged::AssistantChunk::type ? 1 : chunks_per_event;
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
  if (uncached_work_ >= std::max(least_work_per_checkpoint, cache_bytes_ / cache_bytes_per_work)) co_await checkpoint();
}

Task<> Session::checkpoint() {
  std::string cache = projections_.to_cache();
  uncached_work_ = 0;
  cache_bytes_ = std::ssize(cache);
  std::ignore = co_await attempt(log_->write_cache(std::move(cache)));  // Its loss costs only time.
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
  for (LogMark mark; mark.events < next_seq_;) {  // More may be appended while the log is being read.
    co_await flush(Durability::written);
    const Seq before = mark.events;
    mark = (co_await replay_log(*log_, mark, [&](const SessionEvent& event) { folded.apply(event); })).end;
    if (mark.events == before)
      co_return fail("DAMAGED", "the log of session {} no longer holds event {}", id(), before);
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
  if (uncached_work_ > 0) co_await checkpoint();
}

}  // namespace dsh
