#include "kernel/events.h"
#include "kernel/fiber.h"
#include "plugins/agent/lineage.h"

namespace dsh {
namespace {

struct Waiting {
  InboxTarget target;
  int position;
  Message message;
};

Result<Waiting> take_waiting(Session& session, std::string_view message_id) {
  for (const InboxTarget target : {InboxTarget::next_step, InboxTarget::next_turn}) {
    const std::vector<Message>& messages = session.inbox().of(target);
    const auto found = std::ranges::find(messages, message_id, &Message::id);
    if (found == messages.end()) continue;
    Waiting taken{target, static_cast<int>(found - messages.begin()), *found};
    session.append(
        logged::InboxSpliced{.target = target, .start = taken.position, .removed_count = 1, .outcome = "canceled"});
    return taken;
  }
  return fail("MESSAGE_NOT_QUEUED", "the message {} is not waiting; the model may already have it", message_id);
}

}  // namespace

Agent::Agent(std::shared_ptr<Fiber> fiber, std::unique_ptr<Session> session, AgentLoop& loop, CallConfig model)
    : fiber_(std::move(fiber)), session_(std::move(session)), loop_(loop), model_(std::move(model)) {
  session_->set_scope(scope());
}

Context& Agent::context() const { return fiber_->context(); }

void Agent::deliver(InboxTarget target, Message message, bool wakes) {
  const auto end = static_cast<int>(session_->inbox().of(target).size());
  session_->append(logged::InboxSpliced{.target = target, .start = end, .inserted = {message}});
  emit(scope(), InboxInserted{{*this, message}});
  if (wakes) wake();
}

void Agent::wake() {
  woken_ = true;
  if (context().stop().stop_requested() || status_ == AgentStatus::running) return;
  set_status(AgentStatus::running);
  context().spawn([this] { return run_turns(); });
}

Result<> Agent::revise(std::string_view message_id, Revision revision) {
  Waiting old = DSH_TRY(take_waiting(*session_, message_id));
  if (revision.content) old.message.content = std::move(*revision.content);
  const InboxTarget target = revision.target.value_or(old.target);
  const auto end = static_cast<int>(session_->inbox().of(target).size());
  const int start = std::clamp(revision.position.value_or(target == old.target ? old.position : end), 0, end);
  session_->append(logged::InboxSpliced{.target = target, .start = start, .inserted = {std::move(old.message)}});
  if (target != old.target) wake();
  return {};
}

Result<> Agent::withdraw(std::string_view message_id) {
  Waiting old = DSH_TRY(take_waiting(*session_, message_id));
  emit(scope(), InboxDiscarded{{*this, old.message}});
  return {};
}

std::vector<Message> Agent::remove(InboxTarget target, size_t most, std::string outcome) {
  const std::vector<Message>& waiting = session_->inbox().of(target);
  const auto count = static_cast<int>(std::min(most, waiting.size()));
  std::vector<Message> removed(waiting.begin(), waiting.begin() + count);
  if (count > 0)
    session_->append(logged::InboxSpliced{.target = target, .removed_count = count, .outcome = std::move(outcome)});
  return removed;
}

std::vector<Message> Agent::claim(InboxTarget target, size_t most) {
  woken_ = false;
  std::vector<Message> claimed = remove(target, most, "");
  for (Message& message : claimed) emit(scope(), InboxClaimed{{*this, message}});
  return claimed;
}

void Agent::interrupt(CancelCause cause) {
  woken_ = false;
  if (turn_ && !cancel_cause_) cancel_cause_ = cause;
  emit(scope(), AgentInterrupted{*this, std::move(cause)});
  if (turn_) turn_->cancel();
}

void Agent::cancel(CancelCause cause) {
  for (const InboxTarget target : {InboxTarget::next_step, InboxTarget::next_turn}) {
    for (Message& message : remove(target, SIZE_MAX, "canceled")) emit(scope(), InboxDiscarded{{*this, message}});
  }
  interrupt(std::move(cause));
}

void Agent::set_status(AgentStatus status) {
  status_ = status;
  changed_.notify();
  emit(scope(), AgentStatusChanged{*this, status});
}

Task<TurnOutcome> Agent::until_idle(Stop stop) {
  const Context::Hold alive(context());
  co_await changed_.until([this] { return status_ == AgentStatus::idle; }, std::move(stop));
  co_return last_outcome_;
}

Task<> Agent::run_turns() {
  const Inbox& inbox = session_->inbox();
  while (!context().stop().stop_requested() && (!inbox.next_turn.empty() || (woken_ && !inbox.next_step.empty()))) {
    if (const Result<> logged = co_await attempt(run_turn()); !logged) {
      last_outcome_ = {TurnEnding::error, Failure{logged.error()}};
      break;
    }
  }
  set_status(AgentStatus::idle);
}

// Fails only if the log cannot be kept.
Task<> Agent::run_turn() {
  Canceller turn(context().stop());
  turn_ = &turn;
  cancel_cause_.reset();
  session_->append(logged::TurnStart{session_->progress().at.turn + 1});
  Result<TurnOutcome> outcome = co_await attempt(loop_.run_turn(*this, claim(InboxTarget::next_turn, 1), turn.token()));
  turn_ = nullptr;

  last_outcome_ = outcome ? std::move(*outcome) : TurnOutcome{TurnEnding::error, Failure{outcome.error()}};
  if (turn.token().stop_requested() && last_outcome_.kind != TurnEnding::completed) {
    last_outcome_ = {TurnEnding::aborted, {}, cancel_cause_.value_or(CancelCause{"disposed"})};
  }
  session_->end_turn(last_outcome_);
  co_await session_->flush(Durability::synced);
}

Task<> Agent::close() {
  const Result<> released = co_await attempt(parallel(scope(), AgentDisposing{{*this}}));
  co_await session_->close();
  co_await released;
}

}  // namespace dsh
