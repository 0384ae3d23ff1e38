// Setting an agent to work, and changing its course.
#include "base/text.h"
#include "plugins/api/messages.h"
#include "plugins/api/methods.h"

namespace dsh::api {
namespace {

struct Receipt {
  std::string message_id;

  void describe(Fields& fields) { fields.required("messageId", message_id); }
};

constexpr const char* run_id_doc = "Any name, by which `session/cancel` can end this run alone.";

struct WithContent : OfSession {
  std::vector<InputBlock> content;

  void describe(Fields& fields) {
    OfSession::describe(fields);
    fields.required("contentBlocks", content);
  }
};

struct Prompt : WithContent {
  static constexpr std::string_view method = "session/prompt";
  static constexpr std::string_view doc =
      "Queues a message for a turn of its own, and answers at once. An unknown id makes a session.";
  using Reply = Receipt;
};

struct Steer : WithContent {
  static constexpr std::string_view method = "session/steer";
  static constexpr std::string_view doc = "Adds a message to the running turn's next step, or else starts a turn.";
  using Reply = Receipt;
};

struct RunPrompt : WithContent {
  static constexpr std::string_view method = "session/run";
  static constexpr std::string_view doc =
      "As `session/prompt`, but answers when the message's turn, and any rounds of a goal, have ended.";
  using Reply = RunResult;

  std::optional<Json> output_schema;
  Limits limits;
  std::string run_id;

  void describe(Fields& fields) {
    WithContent::describe(fields);
    fields.optional("outputSchema", output_schema, "A JSON Schema that the answer must match.");
    fields.optional("limits", limits, "Reaching one ends the run with BUDGET_EXCEEDED.");
    fields.sparse("runId", run_id, run_id_doc);
  }
};

enum class QueryKind : uint8_t { prompt, command };
constexpr auto names_of(QueryKind /*tag*/) { return std::to_array<std::string_view>({"prompt", "command"}); }

struct Query : WithContent {
  static constexpr std::string_view method = "session/query";
  static constexpr std::string_view doc =
      "For what a person typed: runs it if it is a slash command, and otherwise is `session/prompt`.";

  struct Reply {
    QueryKind kind = QueryKind::prompt;
    std::string message_id;
    std::string command_id;

    void describe(Fields& fields) {
      fields.required("kind", kind);
      fields.sparse("messageId", message_id);
      fields.sparse("commandId", command_id, "`session.query.completed` names it.");
    }
  };
};

struct RunCommand : OfSession {
  static constexpr std::string_view method = "command/run";
  static constexpr std::string_view doc = "Runs a slash command, and answers when any work that it began has ended.";
  using Reply = RunResult;

  std::string line;
  std::string run_id;

  void describe(Fields& fields) {
    OfSession::describe(fields);
    fields.required("line", line, "Such as `/compact the tests`.");
    fields.sparse("runId", run_id, run_id_doc);
  }
};

struct Wait : OfSession {
  static constexpr std::string_view method = "session/wait";
  static constexpr std::string_view doc = "Answers when the agent is idle.";
  using Reply = Nothing;
};

struct Cancel : OfSession {
  static constexpr std::string_view method = "session/cancel";
  static constexpr std::string_view doc = "Ends the running turn and commands. It answers before they have stopped.";
  using Reply = Nothing;

  bool keep_queue = false;
  std::optional<std::string> run_id;

  void describe(Fields& fields) {
    OfSession::describe(fields);
    fields.optional("keepQueue", keep_queue, "Go on with the queued messages, which are otherwise discarded.");
    fields.optional("runId", run_id, "End only this run, whether it waits or works. If it has ended, nothing happens.");
  }
};

struct ListQueue : OfSession {
  static constexpr std::string_view method = "session/queue/list";
  static constexpr std::string_view doc = "The messages that the model does not have yet.";

  struct Reply {
    Inbox inbox;

    void describe(Fields& fields) {
      fields.required("nextStep", inbox.next_step, "These join the next step.");
      fields.required("nextTurn", inbox.next_turn, "Each of these starts a turn.");
    }
  };
};

struct OfMessage : OfSession {
  using Reply = Nothing;

  std::string message_id;

  void describe(Fields& fields) {
    OfSession::describe(fields);
    fields.required("messageId", message_id);
  }
};

struct UpdateQueued : OfMessage {
  static constexpr std::string_view method = "session/queue/update";
  static constexpr std::string_view doc = "Rewrites or moves a waiting message.";

  std::optional<std::vector<InputBlock>> content;
  Agent::Revision revision;

  void describe(Fields& fields) {
    OfMessage::describe(fields);
    fields.optional("contentBlocks", content);
    fields.optional("target", revision.target, "`next-step` makes it steer the running turn.");
    fields.optional("position", revision.position, "From 0.").at_least(0);
  }
};

struct RemoveQueued : OfMessage {
  static constexpr std::string_view method = "session/queue/remove";
  static constexpr std::string_view doc = "Discards a waiting message.";
};

Task<Lease> open_or_create(ApiClient& client, const std::string& id) { return client.open({id, !id.empty()}); }

// A message that is refused leaves no session behind.
Task<std::shared_ptr<Run>> send(const Context& ctx, ApiClient& client, const Lease& lease, RunPrompt params,
                                InboxTarget target) {
  const auto admit = [&] -> Task<std::shared_ptr<Run>> {
    RunOptions options{.limits = params.limits, .name = std::move(params.run_id)};
    if (params.output_schema)
      options.output_schema = co_await JsonSchema::compile(std::move(*params.output_schema), client.last_stop());
    std::vector<Block> content = co_await admit_prompt(ctx, std::move(params.content), client.last_stop());
    co_return co_await lease->send(std::move(content), target, std::move(options));
  };
  auto run = co_await attempt(admit());
  if (!run && lease.created) co_await client.host().discard(lease);
  co_return co_await std::move(run);
}

Task<Receipt> prompt(const Context& ctx, InboxTarget target, WithContent params, ApiClient& client) {
  const Lease lease = co_await open_or_create(client, params.session_id);
  co_return {(co_await send(ctx, client, lease, {std::move(params)}, target))->message_id};
}

Task<RunResult> run_prompt(const Context& ctx, RunPrompt params, ApiClient& client) {
  Lease lease = co_await open_or_create(client, params.session_id);
  auto run = co_await send(ctx, client, lease, std::move(params), InboxTarget::next_turn);
  lease.release();
  co_return co_await lease->result_of(std::move(run), client, client.stop());
}

Task<Query::Reply> query(const Context& ctx, Query params, ApiClient& client) {
  Lease lease = co_await open_or_create(client, params.session_id);
  const auto* line = params.content.size() == 1 ? std::get_if<TextBlock>(params.content.data()) : nullptr;
  if (line && text::trim(line->text).starts_with('/')) {
    if (std::optional<CommandOutcome> command = co_await lease->run_command(line->text, lease.pass, client.stop())) {
      client.spawn([&client, session = lease.session, id = params.session_id, command = *command] -> Task<> {
        RunResult result = co_await session->result_of(command, client, client.stop());
        client.peer().notify(QueryCompleted{{id}, command.id, std::move(result.final_response), result.finish_reason});
      });
      co_return {.kind = QueryKind::command, .command_id = command->id};
    }
  }
  co_return {.message_id =
                 (co_await send(ctx, client, lease, {std::move(params)}, InboxTarget::next_turn))->message_id};
}

Task<RunResult> run_command(RunCommand params, ApiClient& client) {
  Lease lease = co_await client.open({params.session_id});
  std::optional<CommandOutcome> command =
      co_await lease->run_command(params.line, lease.pass, client.stop(), {.name = params.run_id});
  if (!command) co_return fail("UNKNOWN_COMMAND", "that is not a command; command/list gives them");
  lease.release();
  co_return co_await lease->result_of(std::move(*command), client, client.stop());
}

Task<Nothing> wait(Wait params, ApiClient& client) {
  Lease lease = co_await client.host().find(std::move(params.session_id));
  lease.release();
  if (lease.session) co_await lease->until_idle(client, client.stop());
  co_return {};
}

Task<Nothing> cancel(Cancel params, ApiClient& client) {
  const Lease lease = co_await client.host().find(std::move(params.session_id));
  if (lease.session) params.run_id ? lease->cancel_run(*params.run_id) : lease->cancel(params.keep_queue);
  co_return {};
}

Task<ListQueue::Reply> list_queue(ListQueue params, ApiClient& client) {
  const Lease lease = co_await client.open({std::move(params.session_id)});
  co_return {lease->session().inbox()};
}

Task<Nothing> update_queued(const Context& ctx, UpdateQueued params, ApiClient& client) {
  const Lease lease = co_await client.open({params.session_id});
  if (params.content)
    params.revision.content = co_await admit_prompt(ctx, std::move(*params.content), client.last_stop());
  co_await lease->agent().revise(params.message_id, std::move(params.revision));
  co_return {};
}

Task<Nothing> remove_queued(RemoveQueued params, ApiClient& client) {
  const Lease lease = co_await client.open({params.session_id});
  co_await lease->agent().withdraw(params.message_id);
  co_return {};
}

}  // namespace

Result<> add_prompt_methods(Context& ctx, Api& api) {
  constexpr MethodTraits upstreams{.unknown_keys = UnknownKeys::ignore};
  const auto own = std::cref(ctx);
  DSH_TRY(api.add<Prompt>(ctx, std::bind_front(prompt, own, InboxTarget::next_turn), upstreams));
  DSH_TRY(api.add<Steer>(ctx, std::bind_front(prompt, own, InboxTarget::next_step)));
  DSH_TRY(api.add<RunPrompt>(ctx, std::bind_front(run_prompt, own)));
  DSH_TRY(api.add<Query>(ctx, std::bind_front(query, own), upstreams));
  DSH_TRY(api.add<RunCommand>(ctx, run_command));
  DSH_TRY(api.add<Wait>(ctx, wait));
  DSH_TRY(api.add<Cancel>(ctx, cancel));
  DSH_TRY(api.add<ListQueue>(ctx, list_queue, {.bulky = true}));
  DSH_TRY(api.add<UpdateQueued>(ctx, std::bind_front(update_queued, own)));
  DSH_TRY(api.add<RemoveQueued>(ctx, remove_queued));
  return {};
}

}  // namespace dsh::api
