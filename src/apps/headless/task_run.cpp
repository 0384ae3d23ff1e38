#include "apps/headless/task_run.h"

#include "apps/apps.h"
#include "apps/headless/narrator.h"
#include "base/os/system.h"
#include "base/text.h"

namespace dsh {
namespace {

void explain_ending(const TurnOutcome& outcome, const std::string& session, int turn) {
  Error error{"ABORTED", "the run was interrupted"};
  if (outcome.kind == TurnEnding::max_tokens) error = {"MAX_TOKENS", "the reply was cut off at the output limit"};
  if (outcome.kind == TurnEnding::blocked) error = {"BLOCKED", "a plugin stopped the turn"};
  if (outcome.error) error = outcome.error->error;
  tell_user(fmt::format("{}: {}", error.code, error.message));
  if (error.code == "CONTENT_FILTER" || error.code == "CONTEXT_WINDOW_EXCEEDED") {
    tell_user(fmt::format("to rewind to before this turn, run a task with --fork {} --turns {}", session, turn - 1));
  } else if (error.code != "DISK_FULL") {
    tell_user(fmt::format("to go on, run a task with --resume {}", session));
  }
}

}  // namespace

TaskRun::TaskRun(Context& ctx, Agents& agents, bool json)
    : agents_(agents),
      json_(json),
      listening_(ctx.on<SessionAppended>([this](const SessionAppended& appended) { on_event(appended.event); })) {}

void TaskRun::on_event(const SessionEvent& event) {
  if (json_) {
    CodecFor<SessionEvent>::write(event, unprinted_events_);
    unprinted_events_ += '\n';
    if (!print_soon_.pending()) print_soon_.set(Millis(0), [this] { print_events(); });
  }
  if (event.type == logged::AssistantChunk::type) return;
  if (event.as<logged::TurnStart>()) answer_.clear();
  if (const auto* reply = event.as<logged::AssistantMessage>()) {
    if (std::string text = text_of(reply->message.content); !text::trim(text).empty()) answer_ = std::move(text);
  }
  os::write_stderr(text::printable(narrate(event, Detail::progress)));
}

void TaskRun::print_events() {
  if (printed_) printed_ = os::write_stdout(unprinted_events_);
  unprinted_events_.clear();
  if (!printed_) reader_gone_.request_stop();
}

Task<int> TaskRun::run(std::unique_ptr<Session> session, CallConfig model, std::string task, Stop stop) {
  const std::string id = session->id();
  os::write_stderr(fmt::format("session: {}\n", text::printable(id)));
  Agent& agent = agents_.create(std::move(session), std::move(model));
  agent.queue(Message::from_user(std::move(task)));
  TurnOutcome outcome;
  {
    const OnStop on_signal(stop, [&] { agent.cancel({"user"}); });
    const OnStop on_reader_gone(reader_gone_.get_token(), [&] { agent.cancel({"user"}); });
    outcome = co_await agent.until_idle();
  }
  const int turn = agent.session().progress().at.turn;
  if (!json_ && (outcome.kind == TurnEnding::completed || outcome.kind == TurnEnding::max_tokens)) {
    if (answer_.empty()) tell_user("the model gave no answer in words");
    printed_ = print_text(answer_.empty() || answer_.ends_with('\n') ? answer_ : answer_ + '\n');
  }
  co_await agents_.dispose(id);
  print_events();
  if (outcome.kind != TurnEnding::completed) explain_ending(outcome, id, turn);
  co_await printed_;
  co_return outcome.kind == TurnEnding::completed ? 0 : 1;
}

}  // namespace dsh
