// Reading what sessions have stored.
#include "base/bytes.h"
#include "plugins/api/messages.h"
#include "plugins/api/methods.h"
#include "plugins/attachments/attachments.h"
#include "plugins/query/query.h"

namespace dsh::api {
namespace {

struct ListedSession {
  SessionRecord record;
  std::optional<AgentStatus> status;
  std::string match;
  int64_t updated_at = record.updated_at();

  void describe(Fields& fields) {
    fields.required("sessionId", record.id);
    fields.required("cwd", record.cwd);
    fields.sparse("parentSessionId", record.parent);
    fields.sparse("subagent", record.is_subagent, "Its parent started it, and not a fork.");
    fields.required("createdAt", record.created_at, "In milliseconds since 1970.");
    fields.required("updatedAt", updated_at);
    record.summary.describe(fields);
    fields.optional("status", status, "If it is open in this process.");
    fields.sparse("match", match, "The passage that a search found.");
    fields.sparse("fault", record.fault, "Why it cannot be read.");
  }
};

struct List {
  static constexpr std::string_view method = "session/list";
  static constexpr std::string_view doc = "The stored sessions, newest first.";

  struct Reply {
    std::vector<ListedSession> sessions;
    bool has_more = false;

    void describe(Fields& fields) {
      fields.required("sessions", sessions);
      fields.required("hasMore", has_more);
    }
  };

  std::string cwd;
  std::string search;
  bool with_subagents = false;
  int offset = 0;
  int limit = 100;

  void describe(Fields& fields) {
    fields.sparse("cwd", cwd, "Only those of this workspace.");
    fields.sparse("search", search, "Only those that hold all these words.");
    fields.optional("subagents", with_subagents, "Include the sessions of subagents.");
    fields.optional("offset", offset).at_least(0);
    fields.optional("limit", limit).between(1, 10'000);
  }
};

struct ReadHistory : OfSession {
  static constexpr std::string_view method = "session/history";
  static constexpr std::string_view doc =
      "One page of a session's events. It opens nothing, so any session can be read.";
  using Reply = HistoryPage;

  HistoryRange range;

  void describe(Fields& fields) {
    OfSession::describe(fields);
    range.describe(fields);
  }
};

struct Subscribe : OfSession {
  static constexpr std::string_view method = "session/subscribe";
  static constexpr std::string_view doc =
      "Sends the session's events from a number on, with no gap before the live ones. Answers when it has caught up.";
  using Reply = Nothing;

  std::optional<Seq> from;
  EventDetail events = EventDetail::all;

  void describe(Fields& fields) {
    OfSession::describe(fields);
    fields.optional("fromSeq", from, "By default, only new events.").at_least(0);
    fields.optional("events", events, "`none` ends the subscription.");
  }
};

struct ReadAttachment {
  static constexpr std::string_view method = "attachment/read";
  static constexpr std::string_view doc = "The bytes of an image that an event names.";

  struct Reply {
    std::string data;

    void describe(Fields& fields) { fields.required("data", data, "In base64."); }
  };

  std::string id;

  void describe(Fields& fields) { fields.required("attachmentId", id); }
};

Task<List::Reply> list(const Context& ctx, List params, ApiClient& client) {
  auto* query = ctx.find<SessionQuery>();
  if (!query) co_return fail("MISSING_SERVICE", "listing sessions needs the row session-query-sqlite");
  const std::string cwd = params.cwd.empty() ? "" : client.host().workspace(params.cwd).value_or(params.cwd);
  const auto wanted = [&](const SessionRecord& record) {
    return (cwd.empty() || record.cwd == cwd) && (params.with_subagents || !record.is_subagent);
  };
  List::Reply reply;
  int to_skip = params.offset;
  const auto add = [&](SessionRecord& record, std::string match) {
    if (to_skip-- > 0) return;
    reply.has_more = std::ssize(reply.sessions) == params.limit;
    const auto status = client.host().status_of(record.id);
    if (!reply.has_more) reply.sessions.push_back({std::move(record), status, std::move(match)});
  };
  if (params.search.empty()) {
    for (SessionRecord& record : co_await query->list(client.last_stop())) {
      if (wanted(record) && !reply.has_more) add(record, "");
    }
    co_return reply;
  }
  const size_t needed = static_cast<size_t>(params.offset) + static_cast<size_t>(params.limit) + 1;
  SearchResult found = co_await query->search({params.search, wanted, {}, needed}, client.last_stop());
  for (SearchHit& hit : found.hits) add(hit.session, std::move(hit.event.text));
  co_return reply;
}

Task<HistoryPage> read_history(ReadHistory params, ApiClient& client) {
  co_await client.host().find(params.session_id);  // After what was asked of the session before.
  co_return co_await client.host().history().read(std::move(params.session_id), params.range, client.last_stop());
}

Task<Nothing> subscribe(Subscribe params, ApiClient& client) {
  Lease lease = co_await client.open({std::move(params.session_id)});
  if (const Seq next = lease->session().progress().next_seq; params.from > next)
    co_return fail("INVALID_VALUE", "fromSeq: the session's next event is number {}", next);
  client.feed_in(lease)->follow(params.events, params.from);
  lease.release();
  co_await lease->until_shown(client, client.last_stop());
  co_return {};
}

Task<ReadAttachment::Reply> read_attachment(const Context& ctx, ReadAttachment params, ApiClient& /*client*/) {
  auto* attachments = ctx.find<Attachments>();
  if (!attachments) co_return fail("MISSING_SERVICE", "images need the row attachment-local");
  co_return {base64(co_await attachments->read({std::move(params.id)}))};
}

}  // namespace

Result<> add_history_methods(Context& ctx, Api& api) {
  DSH_TRY(api.add<List>(ctx, std::bind_front(list, std::cref(ctx)), {.bulky = true}));
  DSH_TRY(api.add<ReadHistory>(ctx, read_history, {.bulky = true}));
  DSH_TRY(api.add<Subscribe>(ctx, subscribe));
  DSH_TRY(api.add<ReadAttachment>(ctx, std::bind_front(read_attachment, std::cref(ctx)), {.bulky = true}));
  return {};
}

}  // namespace dsh::api
