#include "apps/headless/task_run.h"

#include "apps/apps.h"
#include "apps/headless/narrator.h"
#include "base/os/system.h"
#include "base/os/user_signal.h"
#include "base/text.h"
#include "kernel/events.h"
#include "plugins/agent/expects.h"
#include "plugins/goal/goal.h"
#include "plugins/jobs/jobs.h"
#include "plugins/tools/events.h"

namespace dsh {
namespace {

// Going on would only send the same history again.
bool refuses_history(const TurnOutcome& outcome) {
  return outcome.error &&
         (outcome.error->error.code == "CONTENT_FILTER" || outcome.error->error.code == "CONTEXT_WINDOW_EXCEEDED");
}

// A turn that follows a refused one is refused for the same cause, so a rewind must go back before the first.
struct Refusal {
  static constexpr std::string_view key = "refusal/1";

  std::optional<int> good_turns;

  void apply(const SessionEvent& event) {
    const auto* end = event.as<logged::TurnEnd>();
    if (end && !good_turns && refuses_history(end->reason)) good_turns = end->turn - 1;
    if (event.as<logged::AssistantMessage>()) good_turns.reset();
  }
  void describe(Fields& fields) { fields.optional("goodTurns", good_turns); }
};

// What the user can do about a turn that did not complete.
Task<std::string> way_forward(Session& session, TurnOutcome outcome) {
  if (refuses_history(outcome)) {
    const Projections folded = co_await session.refold(projection_of<Refusal>);
    const int good_turns = folded.get<Refusal>().good_turns.value_or(0);
    co_return fmt::format(
        "to go back to before the refusal, run a task with --fork {0} --turns {1}; to take the files back too, run "
        "dsh rewind --session {0} {2}",
        session.id(), good_turns, good_turns + 1);
  }
  co_return fmt::format("to go on, run a task with --resume {}", session.id());
}

void explain_ending(const TurnOutcome& outcome) {
  Error error{"ABORTED", "the run was interrupted"};
  if (outcome.kind == TurnEnding::max_tokens) error = {"MAX_TOKENS", "the reply was cut off at the output limit"};
  if (outcome.kind == TurnEnding::blocked) error = {"BLOCKED", "a plugin stopped the turn"};
  if (outcome.error) error = outcome.error->error;
  tell_user(fmt::format("{}: {}", error.code, error.message));
}

std::string as_lines(const std::string& text) { return text.empty() || text.ends_with('\n') ? text : text + '\n'; }

// With no keyboard, SIGUSR1 stands for /background.
Task<> send_to_background_on_signal(Agent& agent) {
  Context& ctx = agent.context();
  for (os::UserSignal signal;;) {
    co_await signal.next(ctx.stop());
    auto* jobs = ctx.find<Jobs>();
    if (!jobs) continue;
    const auto moved = co_await attempt(jobs->send_to_background(agent));
    if (!moved) tell_user(moved.error().message);
    for (const JobInfo& job : moved.value_or(std::vector<JobInfo>()))
      tell_user("sent to the background: " + job.line());
  }
}

Result<> print_progress(std::string_view lines) {
  os::write_stderr(text::printable(lines));
  return {};
}

}  // namespace

TaskRun::TaskRun(Context& ctx, Services services, bool json)
    : services_(services),
      json_(json),
      out_(ctx.own<Printer>(ctx, print_text)),
      progress_(ctx.own<Printer>(ctx, print_progress)),
      listening_(ctx.on<SessionAppended>([this](const SessionAppended& appended) {
        const bool is_own = session_id_.empty() || appended.session.id() == session_id_;
        is_own ? on_event(appended.event) : on_subagent_event(appended.session, appended.event);
      })) {}

void TaskRun::on_subagent_event(const Session& session, const SessionEvent& event) {
  if (!event.as<logged::ToolCall>()) return;
  progress_.print(fmt::format("  [{}] {}", session.find_view<Summary>()->title, narrate(event, Detail::progress)));
}

void TaskRun::on_event(const SessionEvent& event) {
  if (json_) out_.print(to_json_text(event) + '\n');
  if (event.type == logged::AssistantChunk::type) return;
  changed_session_ = changed_session_ || !(event.type.starts_with("command/") || event.type == "sandbox/mode" ||
                                           event.type == "permission/preset" || event.type == "approval/policy");
  if (event.as<logged::TurnStart>()) answer_.clear();
  if (const auto* reply = event.as<logged::AssistantMessage>(); reply && !event.replaces) {
    answer_ = text_of(reply->message.content);
    if (text::trim(answer_).empty()) answer_.clear();
  }
  progress_.print(narrate(event, Detail::progress));
}

void TaskRun::watch(Agent& agent) {
  Context& ctx = agent.context();
  ctx.spawn([&agent] { return send_to_background_on_signal(agent); });
  ctx.on<PreStep>([this](PreStep& step, Next<StepDecision> next) -> Task<StepDecision> {
    for (Printer* printer : {&out_, &progress_}) co_await printer->until_room(step.stop);
    co_return co_await next();
  });
  ctx.on<ToolFinished>([this](const ToolFinished& finished) {
    if (finished.call.concludes_turn) answer_ = text_of(finished.result.content);
  });
  ctx.on<GoalChanged>([this](const GoalChanged& changed) -> Task<> {
    const auto& blocker = changed.goal ? changed.goal->blocked_by : std::nullopt;
    blocked_goal_ = blocker ? blocker->message : "";
    co_return;
  });
  ctx.on<AgentStatusChanged>([this](const AgentStatusChanged& /*changed*/) { status_changed_.notify(); });
}

// Fails if a command does, or with ABORTED while there is no turn to cancel.
Task<TurnOutcome> TaskRun::work(Agent& agent, std::string task, Stop stop) {
  const OnStop on_stop(stop, [&] { agent.cancel({"user"}); });
  const auto is_running = [&] { return agent.status() == AgentStatus::running; };
  const std::optional<std::string> said = co_await services_.commands.run(agent, task, stop);
  if (stop.stop_requested()) co_return aborted();
  if (!said) {
    agent.queue(Message::from_user(std::move(task)));
  } else if (!is_running() && answer_.empty()) {
    answer_ = *said;
    co_return {TurnEnding::completed};
  } else if (!said->empty()) {
    tell_user(*said);
  }
  while (true) {
    const TurnOutcome outcome = co_await agent.until_idle();
    if (outcome.kind != TurnEnding::completed) co_return outcome;
    const std::optional<std::string> expected = co_await bail(agent.scope(), AgentExpects{{agent}});
    if (!expected) co_return outcome;
    if (!json_ && !answer_.empty()) out_.print(as_lines(std::exchange(answer_, "")));
    progress_.print(fmt::format("waiting for {}\n", *expected));
    const int turn = agent.session().progress().at.turn;
    co_await status_changed_.until([&] { return is_running() || agent.session().progress().at.turn != turn; }, stop);
  }
}

Task<int> TaskRun::run(std::unique_ptr<Session> session, CallConfig model, std::string task, Limits limits, Stop stop) {
  const std::string id = session_id_ = session->id();
  os::write_stderr(fmt::format("session: {}\n", text::printable(id)));
  Agent& agent = services_.agents.create(std::move(session), std::move(model));
  watch(agent);
  const std::shared_ptr<const Budget> budget = services_.budgets.start(agent, limits);
  TurnOutcome outcome;
  {
    Canceller ending(stop);
    const OnStop on_reader_gone(out_.broken(), [&] { ending.cancel(); });
    const OnStop on_time_up(budget->time_up(), [&] { ending.cancel(); });
    const Result<TurnOutcome> worked = co_await attempt(work(agent, std::move(task), ending.token()));
    outcome = worked ? *worked : TurnOutcome{TurnEnding::error, Failure{worked.error()}};
  }
  if (budget->exceeded() && outcome.kind != TurnEnding::completed)
    outcome = {TurnEnding::error, Failure{*budget->exceeded()}};
  const Result<std::string> advice = co_await attempt(way_forward(agent.session(), outcome));
  const Result<> closed = co_await attempt(services_.agents.dispose(id));
  co_await progress_.until_written();
  if (!json_ && (outcome.kind == TurnEnding::completed || outcome.kind == TurnEnding::max_tokens)) {
    if (answer_.empty()) tell_user("the model gave no answer in words");
    out_.print(as_lines(answer_));
  }
  co_await closed;
  if (outcome.kind != TurnEnding::completed) {
    explain_ending(outcome);
    if (advice && changed_session_) tell_user(*advice);
  }
  co_await out_.until_written();
  if (outcome.kind != TurnEnding::completed) co_return 1;
  if (!blocked_goal_.empty()) co_return fail("GOAL_BLOCKED", "the goal is not met: {}", blocked_goal_);
  co_return 0;
}

}  // namespace dsh
