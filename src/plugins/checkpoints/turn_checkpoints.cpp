// Takes a checkpoint before a turn's first call that can write, and another at that turn's end. What subagents write
// after that end belongs to the turn too.
#include <unordered_set>

#include "base/os/system.h"
#include "kernel/plugin.h"
#include "plugins/agent/lineage.h"
#include "plugins/checkpoints/checkpoints.h"
#include "plugins/sandbox/policy.h"
#include "plugins/subagents/roster.h"
#include "plugins/tools/events.h"

namespace dsh {
namespace {

using namespace checkpoint;

// A reply that is still not there after this long leaves time for a scan.
constexpr Millis head_start{50};
// Whatever the user edits after a scan counts as the turn's work, so an old one is not used.
constexpr int64_t most_early_ms = 10'000;
constexpr int most_attempts = 3;

struct Turn {
  Canceller over;
  Timer timer;
  int64_t early_at_ms = 0;  // When the early scan began, and then when it ended.
  std::shared_ptr<Turnstile> line = std::make_shared<Turnstile>();
  std::optional<Snapshot> early;
  std::optional<int64_t> mark;  // Zero if the checkpoint failed.
  bool has_unseen_writes = false;

  bool has_early_scan() const { return os::now_ms() - early_at_ms < most_early_ms; }
};

const std::string& latest_reply_id(const Session& session) {
  const auto& messages = session.surface().transcript->messages;
  const auto reply = std::find_if(messages.rbegin(), messages.rend(),
                                  [](const auto& message) { return message->role == Role::assistant; });
  return reply == messages.rend() ? session.id() : (*reply)->id;
}

bool has_child_at_work(const Session& session) {
  const auto* roster = session.find_view<Roster>();
  return roster && roster->has_child_at_work(session.id());
}

class TurnCheckpoints {
 public:
  TurnCheckpoints(Context& ctx, Checkpoints& checkpoints, SandboxPolicy& policies)
      : ctx_(ctx), checkpoints_(checkpoints), policies_(policies) {}

  // Where no call has ever written, as in a home folder that is only talked about, nothing is copied on a guess.
  void on_request(const Session& session) {
    if (turns_.contains(&session)) return;
    const auto& turn = turns_[&session] = std::make_shared<Turn>();
    // Hundreds of children may be waiting for a reply at once.
    if (!is_subagent(session.header())) turn->timer.set(head_start, [this, &session] { scan_early(session, true); });
  }

  void on_event(const Session& session, const SessionEvent& event) {
    const auto* chunk = event.as<logged::AssistantChunk>();
    const auto* call = chunk ? std::get_if<ToolCallDelta>(&chunk->chunk) : nullptr;
    if (call && !call->name.empty() && checkpoints_.may_write(call->name)) scan_early(session, false);
    // By the log, since another product's calls pass no guard.
    const auto* begun = is_subagent(session.header()) ? event.as<logged::ToolCall>() : nullptr;
    if (begun && checkpoints_.may_write(begun->call.name) && !is_read_only(session)) writing_children_.insert(&session);
    if (event.type == logged::ChildState::type && outlasted_.contains(&session) && !has_child_at_work(session))
      outlasted_.erase(&session);
  }

  Task<> before_call(const ToolCall& call, Stop stop) {
    const Session& session = call.session();
    if (!turns_.contains(&session) || !checkpoints_.may_write(call.name)) co_return;
    const std::shared_ptr<Turn> turn = turns_.at(&session);
    if (!turn->mark) {
      if (is_read_only(session) && member(call.arguments, "sandbox_permissions").is_null()) co_return;
      const Turnstile::Pass pass = co_await turn->line->enter(stop);
      Mark mark{.session = session.id(), .turn = session.progress().at.turn, .key = latest_reply_id(session)};
      const auto earlier = outlasted_.extract(&session);
      if (earlier) turn->early.reset();  // It may be older than that turn's end.
      const auto add = [&](Store& store, Snapshot snapshot) -> Result<> {
        if (earlier) DSH_TRY(store.end_mark(earlier.mapped(), snapshot));
        mark.before = snapshot;
        mark.id = DSH_TRY(store.add_mark(mark));
        return {};
      };
      if (!turn->mark) {
        const Result<> held =
            co_await attempt(hold(session, turn->has_early_scan() ? turn->early : std::nullopt, add, stop));
        if (stop.stop_requested()) co_await aborted();
        if (!held) complain("this turn has no checkpoint, so it cannot be rewound", held.error());
        turn->mark = held ? mark.id : 0;
      }
    }
    turn->has_unseen_writes = turn->mark != 0;
  }

  // What changes after this is the user's.
  Task<> after_calls(const Session& session, Stop stop) {
    if (!turns_.contains(&session) || !turns_.at(&session)->has_unseen_writes) co_return;
    const std::shared_ptr<Turn> turn = turns_.at(&session);
    const auto end = [id = turn->mark.value_or(0)](Store& store, Snapshot now) { return store.end_mark(id, now); };
    const Result<> held = co_await attempt(hold(session, {}, end, stop));
    if (!held) complain("the end of this turn has no checkpoint", held.error());
    turn->has_unseen_writes = !held && stop.stop_requested();
  }

  Task<> after_turn(const Session& session) {
    co_await after_calls(session, ctx_.stop());
    if (const auto ended = turns_.extract(&session)) {
      ended.mapped()->timer.cancel();
      ended.mapped()->over.cancel();
      const int64_t mark = ended.mapped()->mark.value_or(0);
      if (mark != 0 && has_child_at_work(session)) outlasted_[&session] = mark;
    }
    if (writing_children_.erase(&session) > 0) co_await prolong_turns_above(session);
  }

  Task<> before_close(const Session& session) {
    co_await after_turn(session);
    outlasted_.erase(&session);
  }

 private:
  Task<> prolong_turns_above(const Session& child) {
    std::vector<int64_t> marks;
    for (const Agent* above = delegator_of(ctx_, child); above; above = delegator_of(*above)) {
      const auto found = outlasted_.find(&above->session());
      if (found != outlasted_.end() && above->session().header().cwd == child.header().cwd)
        marks.push_back(found->second);
    }
    if (marks.empty()) co_return;
    const auto end = [&](Store& store, Snapshot now) -> Result<> {
      for (const int64_t mark : marks) DSH_TRY(store.end_mark(mark, now));
      return {};
    };
    const Result<> held = co_await attempt(hold(child, {}, end, ctx_.stop()));
    if (!held) complain("a subagent's work is not in its parent's checkpoint", held.error());
  }

  bool is_read_only(const Session& session) const {
    return policies_.for_session(session).mode == SandboxMode::read_only;
  }

  void scan_early(const Session& session, bool is_guess) {
    const auto found = turns_.find(&session);
    if (found == turns_.end() || found->second->mark || found->second->has_early_scan() || is_read_only(session))
      return;
    ctx_.spawn([this, is_guess, turn = found->second, policy = policies_.for_session(session)] -> Task<> {
      // The call that needs the checkpoint tries again, and reports the failure.
      std::ignore = co_await attempt(take_early(*turn, policy, is_guess));
    });
  }

  Task<> take_early(Turn& turn, Policy policy, bool is_guess) {
    if (is_guess && !co_await checkpoints_.knows(policy.workspace)) co_return;
    if (turn.mark || turn.has_early_scan()) co_return;
    turn.early.reset();
    turn.early_at_ms = os::now_ms();
    const OnStop on_unload(ctx_.stop(), [&] { turn.over.cancel(); });
    const Turnstile::Pass pass = co_await turn.line->enter();
    if (!turn.mark) turn.early = co_await checkpoints_.take(std::move(policy), turn.over.token());
    turn.early_at_ms = os::now_ms();
  }

  // Until a mark holds a snapshot, anybody's sweep may drop it.
  Task<> hold(const Session& session, std::optional<Snapshot> snapshot,
              std::function<Result<>(Store&, Snapshot)> write_mark, Stop stop) {
    for (int attempts = 1;; ++attempts, snapshot.reset()) {
      const Snapshot taken = snapshot ? *snapshot : co_await checkpoints_.take(policies_.for_session(session), stop);
      Result<> held = co_await attempt(checkpoints_.use([&](Store& store) { return write_mark(store, taken); }));
      if (held || held.error().code != "SWEPT" || attempts == most_attempts) co_return co_await std::move(held);
    }
  }

  // Without a sandbox, the call itself fails and says why.
  void complain(std::string_view what, const Error& error) const {
    if (error.code != "ABORTED" && error.code != "SANDBOX_UNAVAILABLE")
      ctx_.notice(fmt::format("{}: {}", what, error.message));
  }

  Context& ctx_;
  Checkpoints& checkpoints_;
  SandboxPolicy& policies_;
  std::unordered_map<const Session*, std::shared_ptr<Turn>> turns_;
  std::unordered_map<const Session*, int64_t> outlasted_;  // The marks of ended turns whose subagents work on.
  std::unordered_set<const Session*> writing_children_;
};

void apply(Context& ctx, Checkpoints& checkpoints, SandboxPolicy& policies) {
  auto& turns = ctx.own<TurnCheckpoints>(ctx, checkpoints, policies);
  ctx.on<PreRequest>([&](const PreRequest& request) -> Task<> { co_return turns.on_request(request.agent.session()); });
  ctx.on<SessionAppended>([&](const SessionAppended& appended) { turns.on_event(appended.session, appended.event); });
  ctx.on<ToolGuard>([&](const ToolGuard& guard) -> Task<std::optional<std::string>> {
    co_await turns.before_call(guard.call, guard.stop);
    co_return std::nullopt;
  });
  ctx.on<TurnStopping>([&](const TurnStopping& event) { return turns.after_calls(event.agent.session(), event.stop); });
  // However a turn ends, a sync follows before the agent is idle.
  ctx.on<SessionFlush>([&](const SessionFlush& flush) -> Task<> {
    if (!flush.session.progress().in_turn) co_await turns.after_turn(flush.session);
  });
  ctx.on<AgentDisposing>([&](const AgentDisposing& event) { return turns.before_close(event.agent.session()); });
}

}  // namespace

Plugin turn_checkpoints_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
