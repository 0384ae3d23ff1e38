#include "plugins/host/hosted_session.h"

#include <algorithm>

#include "base/os/system.h"
#include "plugins/agent/lineage.h"
#include "plugins/model_choice/chosen_model.h"
#include "plugins/permissions/permission_presets.h"
#include "plugins/plan/plan.h"

namespace dsh {

template <class Reply, class Request>
Task<std::optional<Reply>> HostedSession::ask_viewers(Task<Reply> (Viewer::*ask)(const Request&, Stop),
                                                      Request& request) {
  std::optional<Reply> first;
  Canceller round(request.stop);
  const auto ask_one = [&](Viewer& viewer, Stop stop) -> Task<> {
    Reply answer = co_await (viewer.*ask)(request, std::move(stop));
    if (!first) first = std::move(answer);
    round.cancel();
  };
  TaskScope asking([](const Error& /*cannot_answer*/) {});
  const auto open = open_requests_.emplace(open_requests_.end(), [&](const std::shared_ptr<Feed>& feed) {
    asking.spawn([&, feed] { return feed->with_viewer(ask_one, round.token()); });
  });
  emit(services_.ctx.scope(), HostActivity());
  for (const auto& feed : std::vector(feeds_)) (*open)(feed);
  if (services_.waits_for_viewers)
    std::ignore = co_await attempt(Condition().until([] { return false; }, round.token()));
  co_await asking.join();
  open_requests_.erase(open);
  emit(services_.ctx.scope(), HostActivity());
  if (request.stop.stop_requested()) co_return aborted();
  co_return first;
}

HostedSession::HostedSession(const HostServices& services, Agent& agent)
    : services_(services), agent_(&agent), runs_(agent, services.budgets) {
  Context& ctx = agent.context();
  if (!delegator_of(agent)) answer_for(ctx);
  ctx.on<PreStep>([this](PreStep& step, Next<StepDecision> next) -> Task<StepDecision> {
    for (const auto& feed : std::vector(feeds_)) co_await feed->until_current(step.stop);
    co_return co_await next();
  });
}

void HostedSession::answer_for(Context& ctx) {
  ctx.on<ApprovalRequest>([this](ApprovalRequest& request, Next<ApprovalOutcome> next) -> Task<ApprovalOutcome> {
    const std::optional<ApprovalAnswer> answer = co_await ask_viewers(&Viewer::approve, request);
    if (!answer) co_return co_await next();
    request.remember = answer->remember;
    co_return answer->outcome;
  });
  ctx.on<AskUser>([this](AskUser& request, Next<Answers> next) -> Task<Answers> {
    std::optional<Answers> answers = co_await ask_viewers(&Viewer::ask, request);
    co_return answers ? std::move(*answers) : co_await next();
  });
}

Agent& HostedSession::agent() const {
  DSH_ASSERT(agent_ != nullptr);
  return *agent_;
}

std::string HostedSession::permission_preset() const {
  auto* presets = services_.ctx.find<PermissionPresets>();
  return presets ? presets->current(agent()) : "";
}

Task<> HostedSession::configure(SessionSettings settings) {
  const auto permission_presets = [this] -> Result<PermissionPresets*> {
    if (auto* found = services_.ctx.find<PermissionPresets>()) return found;
    return fail("INVALID_VALUE", "this profile has no permission presets");
  };
  if (settings.permission_preset) co_await (co_await permission_presets())->check(*settings.permission_preset);
  const ModelChoice& choice = settings.model;
  const CallConfig model = co_await choice.over(agent().model(), services_.llm, agent().scope());
  if (!choice.model.empty()) co_await services_.llm.check(agent().scope(), model.provider);
  if (settings.plan && *settings.plan != is_planning(session())) {
    co_await services_.commands.run(agent(), *settings.plan ? "/plan" : "/plan off", agent().context().stop());
    if (*settings.plan != is_planning(session()))
      co_await fail("UNKNOWN_COMMAND", "the preset {} has no plan mode", session().header().preset());
  }
  if (!choice.model.empty() || choice.effort)
    session().append(logged::ModelSelection{{model.provider, model.model, choice.effort}});
  agent().set_model(model);
  if (settings.permission_preset)
    co_await (co_await permission_presets())->choose(agent(), *settings.permission_preset);
  if (settings.permission_mode) co_await services_.policies.set_mode(agent(), *settings.permission_mode);
}

std::shared_ptr<Feed> HostedSession::feed_of(const Viewer& viewer) const {
  const auto found = std::ranges::find_if(feeds_, [&](const auto& feed) { return &feed->viewer() == &viewer; });
  return found == feeds_.end() ? nullptr : *found;
}

std::shared_ptr<Feed> HostedSession::attach(Viewer& viewer, EventDetail detail) {
  if (auto feed = feed_of(viewer)) return feed;
  auto feed = std::make_shared<Feed>(services_.ctx, services_.history, viewer, agent(), detail);
  feeds_.push_back(feed);
  for (const auto& ask : open_requests_) ask(feed);
  return feed;
}

Task<> HostedSession::detach(const Viewer& viewer) {
  const auto feed = feed_of(viewer);
  std::erase(feeds_, feed);
  if (!feed) co_return;
  co_await feed->end(false);
  if (feeds_.empty()) pin_.reset();
}

Result<std::shared_ptr<Run>> HostedSession::send(std::vector<Block> content, InboxTarget target, RunOptions options) {
  if (session().inbox().of(target).size() >= max_queued_messages)
    return fail("QUEUE_FULL", "{} messages already wait in this session", max_queued_messages);
  DSH_TRY(services_.budgets.check(options.limits, agent().model()));
  Message message{os::random_uuid(), Role::user, std::move(content), {.kind = "user"}};
  auto run = runs_.follow(message.id, std::move(options));
  target == InboxTarget::next_turn ? agent().queue(std::move(message)) : agent().steer(std::move(message));
  return run;
}

Task<std::optional<CommandOutcome>> HostedSession::run_command(std::string line, Turnstile::Pass& pass, Stop stop,
                                                               RunOptions options) {
  const Context::Hold alive(agent().context());
  Canceller any(stop);
  const OnStop on_cancel(commands_.get_token(), [&] { any.cancel(); });
  const OnStop on_close(agent().context().stop(), [&] { any.cancel(); });
  CommandOutcome outcome{os::random_uuid(), {}, runs_.follow("", std::move(options))};
  OpenCommand command{outcome.id, any, pass};
  outcome.work->command = &command;
  const auto said = co_await attempt(services_.commands.run(agent(), std::move(line), any.token(), outcome.id));
  outcome.work->command = nullptr;
  // It may have queued its work after the cancel. A close keeps the queue.
  if (any.token().stop_requested() && !agent().context().stop().stop_requested()) runs_.cancel(outcome.work);
  if (outcome.work->message_id.empty()) runs_.forget(std::exchange(outcome.work, nullptr));
  const std::optional<std::string> text = said.value_or("");
  if (!text) co_return std::nullopt;
  if (!said && said.error().code == "UNKNOWN_COMMAND") co_return Failed(said.error());
  outcome.said = said ? Result<std::string>(*text) : Failed(said.error());
  co_return outcome;
}

void HostedSession::cancel(bool keep_queue) {
  std::exchange(commands_, {}).request_stop();
  keep_queue ? agent().interrupt({"user"}) : agent().cancel({"user"});
}

Task<> HostedSession::until_shown(const Viewer& viewer, Stop stop) {
  if (const auto feed = feed_of(viewer)) co_await feed->until_current(std::move(stop));
}

Task<RunResult> HostedSession::result_of(std::shared_ptr<Run> run, const Viewer& viewer, Stop stop) {
  co_await run->ended.until([&] { return run->state == Run::State::done; }, stop);
  co_await until_shown(viewer, stop);
  co_return std::move(run->result);
}

Task<RunResult> HostedSession::result_of(CommandOutcome command, const Viewer& viewer, Stop stop) {
  if (command.work && command.said) co_return co_await result_of(std::move(command.work), viewer, stop);
  co_await until_shown(viewer, stop);
  if (command.said) co_return {std::move(*command.said)};
  if (command.said.error().code == "ABORTED") co_return {.finish_reason = TurnEnding::aborted};
  RunResult refused = RunResult::failed(command.said.error());
  refused.final_response = command.said.error().message;
  co_return refused;
}

Task<> HostedSession::until_idle(const Viewer& viewer, Stop stop) {
  if (agent_) co_await agent_->until_idle(stop);
  co_await until_shown(viewer, stop);
}

void HostedSession::on_event(const SessionEvent& event) {
  runs_.on_event(event);
  for (const auto& feed : feeds_) feed->on_event(event);
}

void HostedSession::on_status(AgentStatus status) {
  for (const auto& feed : feeds_) feed->on_status(status);
  if (status == AgentStatus::idle) runs_.on_idle();
}

Task<> HostedSession::on_closed() {
  agent_ = nullptr;
  runs_.on_closed();
  for (const auto& feed : std::vector(feeds_)) co_await feed->end(true);
}

}  // namespace dsh
