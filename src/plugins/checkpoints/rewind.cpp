#include "plugins/checkpoints/rewind.h"

#include "base/bytes.h"
#include "base/encoding.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/agent/agents.h"
#include "plugins/approval/approval.h"
#include "plugins/checkpoints/checkpoints.h"
#include "plugins/checkpoints/unified_diff.h"
#include "plugins/sandbox/mode_chosen.h"
#include "plugins/sandbox/policy.h"
#include "plugins/subagents/roster.h"

namespace dsh {

using namespace checkpoint;

namespace {

constexpr size_t max_prompt_bytes = 80;
constexpr size_t max_listed_gaps = 1000;
constexpr size_t max_named_files = 20;
constexpr int64_t max_compared_bytes = 1 << 20;
constexpr size_t max_diff_bytes = 1 << 20;

Result<std::string> patch_of(Store& store, const Change& change) {
  const auto& [path, before, after] = change;
  std::string patch;
  if (before.kind == after.kind && before.mode != after.mode)
    patch = fmt::format("The mode changed from {:o} to {:o}.\n", before.mode, after.mode);
  if (before.kind == NodeKind::link || after.kind == NodeKind::link) patch += "A link, shown by its target.\n";
  if (before.content == after.content) return patch;
  if (std::max(before.size, after.size) > max_compared_bytes) return patch + "Too large to compare.\n";
  const Result<DecodedText> old_text = decode_text(DSH_TRY(store.bytes(before)));
  const Result<DecodedText> new_text = decode_text(DSH_TRY(store.bytes(after)));
  if (!old_text || !new_text) return patch + "Not text.\n";
  if (old_text->text == new_text->text && before.kind == after.kind) return patch + "Only the encoding changed.\n";
  return patch + unified_hunks(old_text->text, new_text->text);
}

// From before the first change of each path to after its last.
std::vector<Change> net_changes(std::span<const Change> history) {
  StringMap<Change> by_path;
  for (const Change& change : history) by_path.try_emplace(change.path, change).first->second.after = change.after;
  std::vector<Change> net;
  for (auto& [path, change] : by_path) {
    if (!is_same(change.before, change.after)) net.push_back(std::move(change));
  }
  return net;
}

// Adds all that the snapshot leaves out, after what is known to have changed.
Result<> add_gaps(Store& store, Snapshot snapshot, std::vector<Remark>& remarks) {
  std::set<std::string> listed;
  for (Remark& remark : remarks) {
    listed.insert(remark.path);
    remark.reason = "changed, but " + remark.reason;
  }
  const std::vector<File> gaps = DSH_TRY(store.gaps(snapshot));
  for (const File& file : std::span(gaps).first(std::min(gaps.size(), max_listed_gaps))) {
    if (Remark remark = gap_remark(file.path, file.entry); !listed.contains(remark.path))
      remarks.push_back(std::move(remark));
  }
  return {};
}

bool was_refused(const SessionEvent& event) {
  constexpr auto codes =
      std::to_array<std::string_view>({"APPROVAL_DENIED", "INVALID_ARGS", "TOOL_DENIED", "UNKNOWN_TOOL"});
  const auto* result = event.as<logged::ToolResult>();
  return result && result->error && std::ranges::count(codes, result->error->code) > 0;
}

std::string note_on(const RewindReport& report) {
  std::vector<std::string> names;
  for (const ChangedFile& file : std::span(report.files).first(std::min(report.files.size(), max_named_files)))
    names.push_back(to_json_text(file.path));
  return fmt::format("The user {}, which changed {}{}. Look again before you rely on what you saw of them.",
                     report.undo ? "undid a rewind of the files" : "rewound the files to an earlier turn",
                     text::join(names, ", "), report.files.size() > names.size() ? " and others" : "");
}

void apply(Context& ctx, Checkpoints& checkpoints, Sessions& sessions, SandboxPolicy& policies) {
  ctx.provide<Rewind>(ctx, checkpoints, sessions, policies);
}

}  // namespace

struct Rewind::Turn {
  int number = 0;
  int64_t started_ms = 0;
  std::string prompt;
  std::vector<std::string> writing_replies;  // Their ids. One is the key of the turn's mark.
  std::set<std::string> writing_calls;       // Without those that were refused, and so needed no checkpoint.
  std::optional<Mark> mark;
};

struct Rewind::Timeline {
  Policy policy;
  std::vector<Turn> turns;

  // Those from `first` on. Zero names the last.
  Result<std::span<const Turn>> from(int first) const {
    if (turns.empty()) return fail("NOTHING_TO_REWIND", "the session has no turn yet");
    const auto found = first == 0 ? turns.end() - 1 : std::ranges::find(turns, first, &Turn::number);
    if (found == turns.end())
      return fail("INVALID_BOUNDARY", "the session has no turn {}; its last is {}", first, turns.back().number);
    return std::span(found, turns.end());
  }

  static bool has_marks(std::span<const Turn> some) {
    return std::ranges::any_of(some, [](const Turn& turn) { return turn.mark.has_value(); });
  }

  // A turn whose end was not seen lasts until the next checkpoint, or until now.
  int64_t end_of(const Turn& turn, int64_t now) const {
    if (turn.mark && turn.mark->after != 0) return turn.mark->after;
    const auto next =
        std::ranges::find_if(turns, [&](const Turn& later) { return later.number > turn.number && later.mark; });
    return next == turns.end() || !next->mark ? now : next->mark->before.generation;
  }

  // What those turns changed, oldest first. Each mark is looked up again, since it may have been dropped meanwhile.
  Result<std::vector<Change>> history(Store& store, std::span<const Turn> some, int64_t now,
                                      std::vector<std::string>& warnings) const {
    const auto is_held = [&](const Turn& turn) -> Result<bool> {
      return turn.mark && DSH_TRY(store.find_turn(turn.mark->key));
    };
    std::vector<Change> changes;
    std::vector<std::string> unknown;
    for (const Turn& turn : some) {
      if (!turn.mark || !DSH_TRY(is_held(turn))) {
        if (!turn.writing_calls.empty()) unknown.push_back(std::to_string(turn.number));
        continue;
      }
      if (turn.mark->after == 0) {
        warnings.push_back(
            fmt::format("The end of turn {} was not seen, so what changed after it counts as its work.", turn.number));
      }
      std::ranges::move(DSH_TRY(store.changes(turn.mark->before, end_of(turn, now))), std::back_inserter(changes));
    }
    if (!unknown.empty()) {
      warnings.push_back(fmt::format(
          "There is no checkpoint of turn {}, so whatever that changed is left out. None was taken, or it was dropped "
          "to keep within the quota.",
          text::join(unknown, ", ")));
    }
    return changes;
  }
};

struct Rewind::Prepared {
  RewindReport report;
  Checkpoints::Claim claim;
  Snapshot now;
  std::vector<Change> steps;
  std::optional<Mark> undone;
  std::string fork;
};

ChangedFile ChangedFile::of(const Change& change) {
  if (change.after.kind == NodeKind::absent) return {shown_path(change.path, change.before.kind), FileAction::remove};
  return {shown_path(change.path, change.after.kind),
          change.before.kind == NodeKind::absent ? FileAction::create : FileAction::change};
}

Task<Rewind::Timeline> Rewind::read(std::string id) {
  if (Session* live = sessions_.find_live(id)) co_await live->flush(Durability::written);
  Timeline timeline;
  const auto on_header = [&](const SessionHeader& header) { timeline.policy = policies_.for_folder(header.cwd); };
  co_await sessions_.read(id, on_header, [&](const SessionEvent& event) {
    if (const auto* start = event.as<logged::TurnStart>()) timeline.turns.push_back({start->turn, event.time});
    const Message* message = message_of(event);
    if (!message || event.replaces || timeline.turns.empty()) return;
    Turn& turn = timeline.turns.back();
    if (turn.prompt.empty() && message->source.kind == "user")
      turn.prompt = text::one_line(text_of(message->content), max_prompt_bytes);
    const size_t calls_before = turn.writing_calls.size();
    for (const ToolCallBlock* call : blocks_of<ToolCallBlock>(message->content)) {
      if (checkpoints_.may_write(call->name)) turn.writing_calls.insert(call->id);
    }
    if (turn.writing_calls.size() > calls_before) turn.writing_replies.push_back(message->id);
    if (was_refused(event)) turn.writing_calls.erase(message->source.call_id);
  });
  if (const Session* live = sessions_.find_live(id)) timeline.policy = policies_.for_session(*live);
  if (!checkpoints_.has_store()) co_return timeline;

  co_await checkpoints_.use([&](Store& store) -> Result<> {
    const int64_t workspace = DSH_TRY(store.workspace_at(timeline.policy.workspace));
    for (Turn& turn : timeline.turns) {
      for (const std::string& reply : turn.writing_replies) {
        if (!turn.mark) turn.mark = DSH_TRY(store.find_turn(reply));
      }
      if (turn.mark && turn.mark->before.workspace != workspace) turn.mark.reset();
    }
    return {};
  });
  co_return timeline;
}

Task<std::vector<TurnSummary>> Rewind::list(std::string id) {
  const Timeline timeline = co_await read(std::move(id));
  std::vector<TurnSummary> summaries;
  for (const Turn& turn : timeline.turns) {
    TurnSummary& summary = summaries.emplace_back(turn.number, turn.prompt);
    if (turn.writing_replies.empty()) summary.changes = 0;
    if (!turn.mark || turn.mark->after == 0) continue;
    co_await checkpoints_.use([&, mark = *turn.mark](Store& store) -> Result<> {
      summary.changes = std::ssize(DSH_TRY(store.changes(mark.before, mark.after)));
      return {};
    });
  }
  co_return summaries;
}

Task<SessionDiff> Rewind::diff(std::string id, std::optional<int> turn, Stop stop) {
  const Timeline timeline = co_await read(std::move(id));
  std::span<const Turn> turns = timeline.turns;
  if (turn) turns = (co_await timeline.from(*turn)).first(1);
  SessionDiff diff;
  if (std::ranges::all_of(turns, [](const Turn& each) { return each.writing_replies.empty(); })) co_return diff;

  Snapshot now;
  if (std::ranges::any_of(turns, [](const Turn& each) { return each.mark && each.mark->after == 0; }))
    now = co_await checkpoints_.take(timeline.policy, stop);
  co_await checkpoints_.use([&](Store& store) -> Result<> {
    size_t bytes = 0;
    for (const Change& change : net_changes(DSH_TRY(timeline.history(store, turns, now.generation, diff.warnings)))) {
      if (std::optional<Remark> gap = gap_remark(change)) {
        diff.not_covered.push_back(std::move(*gap));
        continue;
      }
      ChangedFile& file = diff.files.emplace_back(ChangedFile::of(change));
      file.patch = bytes < max_diff_bytes ? DSH_TRY(patch_of(store, change)) : "The diff is too long to show more.\n";
      bytes += file.patch.size();
    }
    return {};
  });
  co_return diff;
}

Task<Rewind::Prepared> Rewind::prepare(std::string id, RewindRequest request, Stop stop) {
  if (request.undo && (request.turn || request.restore != RewindPart::both))
    co_return fail("INVALID_VALUE", "an undo takes back the whole of the latest rewind, so name no turn or part");
  const Timeline timeline = co_await read(id);
  Prepared prepared{.report = {.undo = request.undo, .session_id = id}, .claim = {.policy = timeline.policy}};
  RewindReport& report = prepared.report;
  std::span<const Turn> turns;
  std::vector<Change> history;
  if (request.undo) {
    co_await checkpoints_.use([&](Store& store) -> Result<> {
      prepared.undone = DSH_TRY(store.find_rewind(id));
      if (!prepared.undone) return fail("NOTHING_TO_REWIND", "session {} has no rewind to undo", id);
      report.turn = prepared.undone->turn;
      report.conversation = !prepared.undone->fork.empty();
      history = DSH_TRY(unpack_steps(prepared.undone->steps));
      return {};
    });
  } else {
    turns = co_await timeline.from(request.turn.value_or(0));
    report.turn = turns.front().number;
    report.prompt = turns.front().prompt;
    report.conversation = request.restore != RewindPart::files;
    if (request.restore == RewindPart::conversation) turns = {};
  }

  if (!history.empty() || Timeline::has_marks(turns)) {
    prepared.claim = co_await checkpoints_.claim(timeline.policy, stop);
    prepared.now = co_await checkpoints_.scan(prepared.claim, stop);
  }
  Plan plan;
  co_await checkpoints_.use([&](Store& store) -> Result<> {
    if (!request.undo) history = DSH_TRY(timeline.history(store, turns, prepared.now.generation, report.warnings));
    plan = DSH_TRY(plan_reversal(store, prepared.now, history, {}));
    return {};
  });
  std::set<std::string> older;
  if (!turns.empty())
    older = co_await checkpoints_.older_than(prepared.claim, plan.removed_paths(), turns.front().started_ms, stop);
  co_await checkpoints_.use([&](Store& store) -> Result<> {
    if (!older.empty()) plan = DSH_TRY(plan_reversal(store, prepared.now, history, older));
    return request.undo ? Result<>() : add_gaps(store, prepared.now, plan.not_covered);
  });
  prepared.steps = std::move(plan.steps);
  report.conflicts = std::move(plan.conflicts);
  report.not_covered = std::move(plan.not_covered);

  Packer facts;
  facts.text(id).number(report.turn).number(report.conversation ? 1 : 0).number(report.undo ? 1 : 0);
  for (const Change& step : prepared.steps) {
    report.files.push_back(ChangedFile::of(step));
    facts.text(step.path);
    for (const Entry& side : {step.before, step.after})
      facts.entry({side.kind, side.gap, side.mode, 0, 0, side.content});
  }
  report.preview_id = sha256_hex(facts.take()).substr(0, 16);
  co_return prepared;
}

Task<RewindReport> Rewind::preview(std::string id, RewindRequest request, Stop stop) {
  co_return (co_await prepare(std::move(id), request, std::move(stop))).report;
}

// What is replaced is on disk, with the way back, before the first file changes.
Task<> Rewind::restore(Prepared& prepared, Stop stop) {
  RewindReport& report = prepared.report;
  co_await checkpoints_.use([&](Store& store) -> Result<> {
    DSH_TRY(store.add_mark({.session = report.session_id,
                            .turn = report.turn,
                            .key = std::string(report.undo ? Mark::of_undo : Mark::of_rewind),
                            .before = prepared.now,
                            .fork = prepared.fork,
                            .steps = pack_steps(prepared.steps)}));
    return {};
  });
  co_await checkpoints_.sync();

  for (const Change& step : in_working_order(prepared.steps)) {
    const Result<> done = co_await attempt(checkpoints_.replace(prepared.claim, step, stop));
    if (stop.stop_requested())
      co_await fail("ABORTED", "the restore stopped part of the way; ask for it again to finish it, or undo it");
    if (!done) report.failed.push_back({ChangedFile::of(step).path, text::one_line(done.error().message, 300)});
  }
  std::ranges::move(co_await checkpoints_.audit(prepared.claim), std::back_inserter(report.warnings));
  std::set<std::string_view> failed;
  for (const Remark& remark : report.failed) failed.insert(remark.path);
  std::erase_if(report.files, [&](const ChangedFile& file) { return failed.contains(file.path); });
}

Task<> Rewind::fork(const Session& session, const Prepared& prepared) {
  const RewindReport& report = prepared.report;
  const std::unique_ptr<Session> copy = co_await sessions_.fork(report.session_id, report.turn - 1, prepared.fork);
  // A prompt that was already queued then is among what is being taken back.
  for (const InboxTarget target : {InboxTarget::next_turn, InboxTarget::next_step}) {
    if (const auto count = static_cast<int>(copy->inbox().of(target).size()); count > 0)
      copy->append(logged::InboxSpliced{.target = target, .removed_count = count, .outcome = "canceled"});
  }
  // What the session may do is the person's choice, and no part of the conversation.
  copy->append(ModeChosen{policies_.mode_of(session)});
  if (auto* approval = ctx_.find<Approval>(); approval && approval->policy_of(*copy) != approval->policy_of(session))
    approval->set_policy(*copy, approval->policy_of(session));
  co_await copy->close();
  co_await checkpoints_.use(
      [&](Store& store) { return store.share_marks(report.session_id, report.turn - 1, prepared.fork); });
}

Task<> Rewind::tell_model(std::string id, std::string text) {
  const std::unique_ptr<Session> opened = sessions_.find_live(id) ? nullptr : co_await sessions_.resume(id);
  Session& session = opened ? *opened : *sessions_.find_live(id);
  session.append(logged::InboxSpliced{.target = InboxTarget::next_step,
                                      .start = static_cast<int>(session.inbox().next_step.size()),
                                      .inserted = {Message::from_plugin("rewind", "notice", std::move(text))}});
  if (opened) co_await opened->close();
}

Task<RewindReport> Rewind::apply(Session& session, RewindRequest request, std::string preview_id, Stop stop) {
  const auto require_idle = [&] -> Result<> {
    if (session.progress().in_turn) return fail("SESSION_BUSY", "a turn is running; cancel it, or let it end");
    const auto* agents = ctx_.find<Agents>();
    const auto* roster = agents && agents->find(session.id()) ? session.find_view<Roster>() : nullptr;
    if (roster && roster->has_child_at_work(session.id()))
      return fail("SESSION_BUSY", "subagents are at work; cancel the session, or let them end");
    return {};
  };
  co_await require_idle();
  Prepared prepared = co_await prepare(session.id(), request, stop);
  co_await require_idle();
  RewindReport& report = prepared.report;
  if (!preview_id.empty() && preview_id != report.preview_id)
    co_return fail("PREVIEW_STALE", "something has changed since the preview, so nothing was restored; look again");
  if (!prepared.steps.empty() && prepared.claim.policy.mode == SandboxMode::read_only) {
    co_return fail("READ_ONLY",
                   "this session may not write, so nothing was restored; leave plan mode or allow workspace-write, or "
                   "rewind only the conversation");
  }
  report.applied = true;
  if (report.does_nothing() && !request.undo) co_return std::move(report);

  if (report.conversation && !request.undo) prepared.fork = "session-" + os::random_uuid();
  co_await restore(prepared, stop);
  if (!prepared.fork.empty()) co_await fork(session, prepared);
  if (prepared.undone) {
    report.session_id = report.conversation ? prepared.undone->session : session.id();
    // After a failure, asking again tries the rest.
    if (report.failed.empty())
      co_await checkpoints_.use([id = prepared.undone->id](Store& store) { return store.set_undone(id); });
  }
  // A session that is open elsewhere cannot be told, but the file tools still refuse to edit what it has not read.
  if (!report.files.empty()) std::ignore = co_await attempt(tell_model(report.session_id, note_on(report)));
  if (!prepared.fork.empty()) report.session_id = prepared.fork;
  co_await move_on(session, report.session_id);
  co_return std::move(report);
}

Task<> Rewind::move_on(Session& left, std::string id) {
  co_await left.flush(Durability::synced);
  if (id == left.id()) co_return;
  const auto log = co_await attempt(sessions_.open(std::move(id), Access::write));
  if (log) co_await (*log)->backdate(os::now_ms() + 1);
}

Plugin rewind_plugin() { return define_plugin<apply>({.optional = true, .finds = {Agents::key, Approval::key}}); }

}  // namespace dsh
