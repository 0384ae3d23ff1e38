// Opening, setting up, listing and closing sessions.
#include <algorithm>
#include <charconv>

#include "apps/acp/content.h"
#include "apps/acp/editor.h"
#include "base/bytes.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "plugins/attachments/attachments.h"
#include "plugins/query/query.h"

namespace dsh::acp {
namespace {

constexpr size_t sessions_in_page = 100;

struct Workspace {
  std::string cwd;
  std::vector<Json> mcp_servers;
  std::vector<std::string> additional_directories;

  void describe(Fields& fields) {
    fields.required("cwd", cwd);
    fields.sparse("mcpServers", mcp_servers);
    fields.sparse("additionalDirectories", additional_directories);
  }
};

struct New : Workspace {
  static constexpr std::string_view method = "session/new";
  using Reply = Json;
};

struct Reopen : OfSession {
  Workspace workspace;

  void describe(Fields& fields) {
    OfSession::describe(fields);
    workspace.describe(fields);
  }
};

struct Load : Reopen {
  static constexpr std::string_view method = "session/load";
};

struct Resume : Reopen {
  static constexpr std::string_view method = "session/resume";
};

struct Fork : Reopen {
  static constexpr std::string_view method = "session/fork";
};

struct Close : OfSession {
  static constexpr std::string_view method = "session/close";
};

struct Delete : OfSession {
  static constexpr std::string_view method = "session/delete";
};

struct SetTitle : OfSession {
  static constexpr std::string_view method = "session/set_title";
  std::string title;

  void describe(Fields& fields) {
    OfSession::describe(fields);
    fields.required("title", title);
  }
};

struct SetMode : OfSession {
  static constexpr std::string_view method = "session/set_mode";
  std::string mode;

  void describe(Fields& fields) {
    OfSession::describe(fields);
    fields.required("modeId", mode);
  }
};

struct SetOption : OfSession {
  static constexpr std::string_view method = "session/set_config_option";
  std::string option;
  std::string value;

  void describe(Fields& fields) {
    OfSession::describe(fields);
    fields.required("configId", option);
    fields.required("value", value);
  }
};

struct List {
  static constexpr std::string_view method = "session/list";
  using Reply = Json;

  std::string cwd;
  std::string cursor;

  void describe(Fields& fields) {
    fields.sparse("cwd", cwd);
    fields.sparse("cursor", cursor);
  }
};

Result<OpenRequest> request_for(const Workspace& workspace, std::string id, Editor& editor) {
  if (!workspace.cwd.starts_with('/')) return fail("INVALID_VALUE", "cwd: give an absolute path");
  if (!workspace.additional_directories.empty())
    return fail("INVALID_VALUE", "additionalDirectories: a session has one workspace");
  if (!workspace.mcp_servers.empty()) editor.mcp_warning = std::max(editor.mcp_warning, Editor::McpWarning::due);
  return OpenRequest{.id = std::move(id), .cwd = workspace.cwd, .defaults = {.model = editor.services().model}};
}

JsonObject introduce_with_id(Thread& thread, Editor& editor) {
  JsonObject reply = editor.introduce(thread);
  reply["sessionId"] = thread.updates.session_id();
  return reply;
}

Task<JsonObject> create(New params, Editor& editor) {
  OpenRequest request = co_await request_for(params, "", editor);
  request.may_create = true;
  co_await editor.check_key();
  const Lease lease = co_await editor.host().open(std::move(request));
  Thread& thread = editor.adopt(lease);
  thread.draft.emplace();
  co_return introduce_with_id(thread, editor);
}

Task<JsonObject> fork(Fork params, Editor& editor) {
  const OpenRequest request = co_await request_for(params.workspace, "", editor);
  const std::string cwd = co_await editor.host().workspace(request.cwd);
  const Lease lease = co_await editor.host().fork(params.session_id, {}, request);
  if (const std::string own = lease->session().header().cwd; own != cwd) {
    co_await editor.host().discard(lease);
    co_return fail("SESSION_MISMATCH", "a fork keeps its parent's workspace, {}", own);
  }
  co_return introduce_with_id(editor.adopt(lease), editor);
}

Task<JsonObject> resume(Resume params, Editor& editor) {
  const Lease lease = co_await editor.host().open(co_await request_for(params.workspace, params.session_id, editor));
  Thread& thread = editor.adopt(lease);
  editor.show_changes(thread);
  co_return editor.introduce(thread);
}

Task<JsonObject> image_block(const Context& ctx, Attachment image) {
  if (auto* attachments = ctx.find<Attachments>()) {
    if (const Result<std::string> bytes = co_await attempt(attachments->read(image)))
      co_return JsonObject{{"type", "image"}, {"data", base64(*bytes)}, {"mimeType", image.media_type}};
  }
  co_return text_block("[An image that is no longer stored.]");
}

Task<> replay_prompt(const Message& message, Updates& updates, Editor& editor) {
  constexpr std::string_view kind = "user_message_chunk";
  for (const Block& block : message.content) {
    if (const auto* words = std::get_if<TextBlock>(&block))
      updates.send_chunk(kind, message.id, text_block(words->text));
    if (const auto* image = std::get_if<ImageBlock>(&block)) {
      co_await editor.until_room(editor.last_stop());
      updates.send_chunk(kind, message.id, co_await image_block(editor.services().ctx, image->attachment));
    }
  }
}

// One page of the log is in memory at a time.
Task<> replay(Updates& updates, Seq end, Editor& editor) {
  for (Seq next = 0; next < end;) {
    const Turnstile::Pass pass = co_await editor.admit_bulk(editor.last_stop());
    const LogPage page = co_await editor.host().history().page_at(updates.session_id(), next, editor.last_stop());
    if (page.end.events <= next) co_await fail("DAMAGED", "the session's log ends before event {}", next);
    for (const SessionEvent& event : page.events) {
      if (event.seq < next || event.seq >= end || !includes(EventDetail::messages, event)) continue;
      if (const auto* prompt = event.as<logged::UserMessage>(); !prompt) {
        updates.replay(event);
      } else if (prompt->message.source.kind == "user" && !event.replaces) {
        co_await replay_prompt(prompt->message, updates, editor);
      }
    }
    next = page.end.events;
  }
}

Task<JsonObject> load(Load params, Editor& editor) {
  const Lease lease = co_await editor.host().open(co_await request_for(params.workspace, params.session_id, editor));
  Thread& thread = editor.adopt(lease);
  // What a running turn adds meanwhile is shown afterwards.
  const std::shared_ptr<Feed> feed = lease->attach(editor, EventDetail::all);
  const Seq end = lease->session().progress().next_seq;
  feed->follow(EventDetail::none, {});
  thread.updates.start_over();
  const Result<> replayed = co_await attempt(replay(thread.updates, end, editor));
  feed->follow(EventDetail::all, end);
  co_await replayed;
  thread.title.clear();
  editor.show_changes(thread);
  co_return editor.introduce(thread);
}

Task<JsonObject> close(Close params, Editor& editor) {
  co_await editor.close(std::move(params.session_id));
  co_return {};
}

// The protocol asks that deleting what is gone succeeds.
Task<JsonObject> remove(Delete params, Editor& editor) {
  const Result<> removed = co_await attempt(editor.host().remove(std::move(params.session_id)));
  if (!removed && removed.error().code != "SESSION_NOT_FOUND") co_await removed;
  co_return {};
}

Task<JsonObject> set_title(SetTitle params, Editor& editor) {
  const std::string title = co_await editor.host().rename(std::move(params.session_id), std::move(params.title));
  co_return JsonObject{{"title", title}};
}

Task<JsonObject> set_option(SetOption params, Editor& editor) {
  const Lease lease = co_await editor.enter(params.session_id);
  Thread& thread = *editor.find_thread(params.session_id);
  const SessionSettings settings =
      co_await with_option(thread.draft.value_or(SessionSettings()), params.option, params.value);
  if (thread.draft) {
    const Llm& llm = editor.services().llm;
    Choices choices{params.option == "mode" ? params.value : thread.choices.mode,
                    co_await settings.model.over(lease->agent().model(), llm, lease->agent().scope())};
    co_await llm.check(lease->agent().scope(), choices.model.provider);
    thread.draft = settings;
    editor.show_choices(thread, std::move(choices));
  } else {
    co_await lease->configure(settings);
    editor.show_changes(thread);
  }
  co_return JsonObject{{"configOptions", editor.config_options(thread)}};
}

Task<JsonObject> set_mode(SetMode params, Editor& editor) {
  co_await set_option({{std::move(params.session_id)}, "mode", std::move(params.mode)}, editor);
  co_return {};
}

// A cursor is the place of a page's last session, so that one which changes between pages shifts no other.
using Place = std::pair<int64_t, std::string_view>;

Place place_of(const SessionRecord& record) { return {record.updated_ns, record.id}; }

Result<Place> place_at(std::string_view cursor) {
  Place place{INT64_MAX, ""};
  if (cursor.empty()) return place;
  const std::string_view time = text::take_until(cursor, ' ');
  if (cursor.empty() || std::from_chars(time.begin(), time.end(), place.first).ec != std::errc())
    return fail("INVALID_VALUE", "cursor: it is not one that session/list gave");
  return Place{place.first, cursor};
}

Task<JsonObject> list(List params, Editor& editor) {
  auto* query = editor.services().ctx.find<SessionQuery>();
  if (!query) co_return fail("MISSING_SERVICE", "listing sessions needs the row session-query-sqlite");
  const Place after = co_await place_at(params.cursor);
  const std::string cwd = params.cwd.empty() ? "" : editor.host().workspace(params.cwd).value_or(params.cwd);
  const Turnstile::Pass pass = co_await editor.admit_bulk(editor.last_stop());
  std::vector<SessionRecord> records = co_await query->list(editor.last_stop());
  std::erase_if(records, [&](const SessionRecord& record) {
    return record.summary.turns == 0 || record.is_subagent || place_of(record) >= after ||
           (!cwd.empty() && record.cwd != cwd);
  });
  std::ranges::sort(records, std::greater(), place_of);

  JsonObject reply;
  if (records.size() > sessions_in_page) {
    records.resize(sessions_in_page);
    reply["nextCursor"] = fmt::format("{} {}", records.back().updated_ns, records.back().id);
  }
  JsonArray& sessions = reply["sessions"].emplace_array();
  for (const SessionRecord& record : records) {
    // An editor knows its project by the path that it gave, which may be a link.
    sessions.push_back(JsonObject{{"sessionId", record.id},
                                  {"cwd", params.cwd.starts_with('/') ? params.cwd : record.cwd},
                                  {"title", record.summary.title},
                                  {"updatedAt", format_timestamp(record.updated_at())}});
  }
  co_return reply;
}

}  // namespace

void add_session_methods(Editor& editor) {
  editor.answer<New>(create);
  editor.answer<Fork>(fork);
  editor.answer<Resume>(resume);
  editor.answer<Load>(load);
  editor.answer<Close>(close);
  editor.answer<Delete>(remove);
  editor.answer<SetTitle>(set_title);
  editor.answer<SetOption>(set_option);
  editor.answer<SetMode>(set_mode);
  editor.answer<List>(list);
}

}  // namespace dsh::acp
