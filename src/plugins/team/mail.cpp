// A team's mailbox: `send_message`, `followup_task` and `wait_agent`. A message is synced to the lead's log first, and
// leaves the mailbox only once it is in its reader's.
#include "base/os/system.h"
#include "base/text.h"
#include "plugins/agent/agents.h"
#include "plugins/agent/lineage.h"
#include "plugins/context/logged_context.h"
#include "plugins/subagents/control.h"
#include "plugins/team/team.h"
#include "plugins/tools/tools.h"

namespace dsh::team {
namespace {

using subagents::Sent;

struct SendArgs {
  std::string target;
  std::string message;

  void describe(Fields& fields) {
    fields.required("target", target, "A teammate's name, \"lead\" or a subagent's id.");
    fields.required("message", message);
  }
};

struct WaitArgs {
  int timeout_ms = 30'000;

  void describe(Fields& fields) { fields.optional("timeout_ms", timeout_ms).between(1, 3'600'000); }
};

struct Waited {
  bool timed_out = false;
  bool has_messages = false;

  void describe(Fields& fields) {
    fields.required("timedOut", timed_out);
    fields.required("hasMessages", has_messages);
  }
};

Message as_message(const Mail& mail) {
  return {mail.id,
          Role::user,
          {TextBlock{tagged("teammate", mail.sender, mail.text)}},
          {.kind = "team-message", .details = {{"senderName", mail.sender}}}};
}

std::vector<Mail> mail_for(const Team& team, const Agent& reader) {
  std::vector<Mail> own;
  std::ranges::copy_if(team.state.undelivered, std::back_inserter(own),
                       [&](const Mail& mail) { return mail.target_id == reader.id(); });
  return own;
}

bool has_read(const Agent& reader, const Mail& mail) {
  return std::ranges::any_of(reader.session().surface().transcript->messages,
                             [&](const auto& message) { return message->id == mail.id; });
}

// Whatever came while the agent was closed, or was lost from its inbox.
Task<StepDecision> collect_mail(PreStep& step, Next<StepDecision> next) {
  // A step may have collected a message while its sender was still on the way to the inbox.
  std::erase_if(step.messages, [&](const Message& message) {
    return message.source.kind == "team-message" && has_read(step.agent, {message.id});
  });
  auto place = step.messages.begin();
  for (const Mail& mail : mail_for(co_await Team::of(step.agent), step.agent)) {
    const auto is_among = [&](const auto& messages) { return std::ranges::count(messages, mail.id, &Message::id) > 0; };
    const Inbox& inbox = step.agent.session().inbox();
    if (is_among(step.messages) || is_among(inbox.next_step) || is_among(inbox.next_turn) || has_read(step.agent, mail))
      continue;
    place = step.messages.insert(place, as_message(mail)) + 1;
  }
  co_return co_await next();
}

Task<> acknowledge_mail(const PreRequest& request) {
  const Team team = co_await Team::of(request.agent);
  std::vector<Mail> read = mail_for(team, request.agent);
  std::erase_if(read, [&](const Mail& mail) { return !has_read(request.agent, mail); });
  if (!read.empty()) co_await request.agent.session().flush(Durability::synced);
  for (const Mail& mail : read) team.lead.session().append(MailDelivered{{team.lead.id()}, mail.id, mail.target_id});
}

Task<Sent> send(const Config& config, Subagents& subagents, bool wakes, const SendArgs& args, ToolCall& call) {
  const Team team = co_await Team::of(call.agent);
  const std::optional<Member> target = team.find(args.target);
  if (!target || team.me.empty())
    co_return co_await subagents::send_message(subagents, call.agent, args.target, args.message, call.stop);
  if (target->name == team.me) co_return fail("INVALID_ARGS", "that is you");
  if (text::trim(args.message).empty() || std::ssize(args.message) > config.max_text_bytes)
    co_return fail("INVALID_ARGS", "a message has 1 to {} bytes; put more in a file", config.max_text_bytes);
  if (std::ranges::count(team.state.undelivered, target->session_id, &Mail::target_id) >= config.max_waiting_messages)
    co_return fail("QUEUE_FULL", "{} messages already wait for {}", config.max_waiting_messages, target->name);

  const Mail mail{os::random_uuid(), team.me, target->session_id, args.message};
  co_await team.log(MailQueued{{}, mail});
  const auto* agents = call.agent.context().find<Agents>();
  Agent* reader = agents ? agents->find(target->session_id) : nullptr;
  const bool is_at_work = reader && reader->status() == AgentStatus::running;
  // It may have taken a step meanwhile.
  const bool has_it =
      std::ranges::count(team.state.undelivered, mail.id, &Mail::id) == 0 || (reader && has_read(*reader, mail));
  if (has_it || call.stop.stop_requested()) co_return {mail.id};
  if (reader == &team.lead || is_at_work) {
    if (wakes || is_at_work) reader->steer(as_message(mail));
  } else if (wakes) {
    co_await subagents.send(team.lead, target->session_id, as_message(mail), call.stop);
  }
  co_return {mail.id};
}

Task<Waited> wait(const Subagents& subagents, const WaitArgs& args, ToolCall& call) {
  const Team team = co_await Team::of(call.agent);
  const auto has_messages = [&] { return !call.session().inbox().next_step.empty(); };
  if (team.is_led_by_me() && subagents.expected_by(call.agent) == 0) co_return {false, has_messages()};
  Condition arrived;
  Effect listening = call.agent.context().on<InboxInserted>([&](const InboxInserted& /*event*/) { arrived.notify(); });
  Canceller limit(call.stop);
  limit.cancel_after(Millis(args.timeout_ms));
  const Result<> waited = co_await attempt(arrived.until(has_messages, limit.token()));
  listening.undo();
  if (!limit.timed_out()) co_await waited;
  co_return {limit.timed_out(), has_messages()};
}

std::string render_wait(const Waited& waited) {
  if (waited.has_messages) return "There is news; it follows.";
  return waited.timed_out ? "Nothing came in that time." : "Nobody is at work, so nothing will come.";
}

}  // namespace

Result<> add_mail_tools(Context& ctx, const Config& config, Subagents& subagents, Tools& tools) {
  ctx.on<PreStep>(collect_mail);
  ctx.on<PreRequest>(acknowledge_mail);
  const auto sender = [&](bool wakes) { return std::bind_front(send, std::cref(config), std::ref(subagents), wakes); };
  DSH_TRY(tools.add(ctx, Tool<SendArgs, Sent>{.name = "send_message",
                                              .description = "Tell a teammate something. An idle one is not woken, "
                                                             "and reads it with its next task.",
                                              .run = sender(false),
                                              .render = Sent::render}));
  DSH_TRY(tools.add(ctx, Tool<SendArgs, Sent>{.name = "followup_task",
                                              .description = "Give a teammate more to do, waking it if it is idle.",
                                              .run = sender(true),
                                              .render = Sent::render}));
  DSH_TRY(tools.add(ctx, Tool<WaitArgs, Waited>{.name = "wait_agent",
                                                .description = "Wait for a message, or for a teammate to finish.",
                                                .run = std::bind_front(wait, std::cref(subagents)),
                                                .render = render_wait}));
  return {};
}

}  // namespace dsh::team
