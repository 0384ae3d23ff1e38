// A session's life: opening, setting up, renaming, closing and deleting.
#include "plugins/api/client_tools.h"
#include "plugins/api/messages.h"
#include "plugins/api/methods.h"
#include "plugins/api/session_state.h"

namespace dsh::api {
namespace {

struct Setup {
  SessionSettings settings;
  std::optional<std::string> instructions;
  std::optional<std::vector<ToolDeclaration>> tools;
  std::optional<EventDetail> events;

  void describe(Fields& fields) {
    settings.describe(fields);
    fields.optional("instructions", instructions, "Added to the system prompt while this client has the session open.");
    fields.optional("tools", tools, "All those that this client implements, while it has the session open.");
    fields.optional("events", events, "In place of the connection's.");
  }
};

struct Create {
  static constexpr std::string_view method = "session/create";
  static constexpr std::string_view doc = "Makes a session. If one with this id exists, it is resumed.";
  using Reply = SessionState;

  OpenRequest open{.may_create = true};
  Setup setup;

  void describe(Fields& fields) {
    fields.sparse("sessionId", open.id, "By default, one is made up.");
    fields.sparse("cwd", open.cwd, "The workspace. A session keeps it.");
    fields.sparse("preset", open.preset, "A session keeps it.");
    setup.describe(fields);
  }
};

struct SetupOfSession : OfSession {
  using Reply = SessionState;

  Setup setup;

  void describe(Fields& fields) {
    OfSession::describe(fields);
    setup.describe(fields);
  }
};

struct Resume : SetupOfSession {
  static constexpr std::string_view method = "session/resume";
  static constexpr std::string_view doc = "Opens a stored session, and repairs what a crash left. It starts no turn.";
};

struct Configure : SetupOfSession {
  static constexpr std::string_view method = "session/configure";
  static constexpr std::string_view doc = "Changes what is given, from the next step on.";
};

struct Fork : SetupOfSession {
  static constexpr std::string_view method = "session/fork";
  static constexpr std::string_view doc = "Copies a session into a new one, and opens that.";

  std::string new_id;
  std::optional<int> turns;

  void describe(Fields& fields) {
    SetupOfSession::describe(fields);
    fields.sparse("newSessionId", new_id, "By default, one is made up.");
    fields.optional("turns", turns, "Copy only so many finished turns.").at_least(0);
  }
};

struct Get : OfSession {
  static constexpr std::string_view method = "session/get";
  static constexpr std::string_view doc = "The session as it is now.";
  using Reply = SessionState;
};

struct GetWorkspace : OfSession {
  static constexpr std::string_view method = "session/working-directory/get";
  static constexpr std::string_view doc = "The workspace. An unknown id makes a session.";

  struct Reply {
    std::string cwd;

    void describe(Fields& fields) { fields.required("cwd", cwd); }
  };
};

struct Rename : OfSession {
  static constexpr std::string_view method = "session/rename";
  static constexpr std::string_view doc = "Sets the title. A closed session stays closed.";

  struct Reply {
    std::string title;

    void describe(Fields& fields) { fields.required("title", title, "Cut to one short line."); }
  };

  std::string title;

  void describe(Fields& fields) {
    OfSession::describe(fields);
    fields.required("title", title);
  }
};

struct Close : OfSession {
  static constexpr std::string_view method = "session/close";
  static constexpr std::string_view doc = "Ends its turn and its processes, and frees its memory. It can be resumed.";
  using Reply = Nothing;
};

struct Delete : OfSession {
  static constexpr std::string_view method = "session/delete";
  static constexpr std::string_view doc = "Closes the session, and removes it for good.";
  using Reply = Nothing;
};

class Lifecycle {
 public:
  Lifecycle(const Context& ctx, Tools& tools, SystemPrompt& prompt)
      : client_tools_(ctx), tools_(tools), prompt_(prompt) {}

  Task<SessionState> create(Create params, ApiClient& client) {
    co_return co_await set_up(co_await client.open(std::move(params.open)), std::move(params.setup), client);
  }

  Task<SessionState> configure(SetupOfSession params, ApiClient& client) {
    co_return co_await set_up(co_await client.open({std::move(params.session_id)}), std::move(params.setup), client);
  }

  Task<SessionState> fork(Fork params, ApiClient& client) {
    Lease lease =
        co_await client.host().fork(std::move(params.session_id), params.turns,
                                    {.id = std::move(params.new_id), .defaults = client.preferences.defaults});
    co_return co_await set_up(std::move(lease), std::move(params.setup), client);
  }

 private:
  // A request that fails leaves no session behind.
  Task<SessionState> set_up(Lease lease, Setup setup, ApiClient& client) {
    const Result<> applied = co_await attempt(apply_setup(lease, std::move(setup), client));
    if (!applied && lease.created) co_await client.host().discard(lease);
    co_await applied;
    co_return SessionState::of(*lease.session, lease.created);
  }

  Task<> apply_setup(const Lease& lease, Setup setup, ApiClient& client) {
    const std::shared_ptr<Feed> feed = client.feed_in(lease);
    if (setup.events) feed->follow(*setup.events, {});
    std::vector<AnyTool> tools =
        co_await client_tools_.make(setup.tools.value_or(std::vector<ToolDeclaration>()), client, feed);
    // A session is stored with its first event.
    if (lease->session().progress().next_seq == 0 && !setup.settings.permission_mode &&
        !setup.settings.permission_preset)
      setup.settings.permission_mode = lease->permission_mode();
    co_await lease->configure(std::move(setup.settings));

    Context& own = lease->agent().context();
    if (setup.tools) {
      std::vector<Effect>& effects = feed->replace_additions("tools");
      for (AnyTool& tool : tools) effects.push_back(co_await tools_.add(own, std::move(tool)));
    }
    if (setup.instructions) {
      const auto text = [words = std::move(*setup.instructions)](const Agent&, const CallConfig&) { return words; };
      std::vector<Effect>& effects = feed->replace_additions("instructions");
      effects.push_back(co_await prompt_.add_section(own, "client", {prompt_order::persona + 1, text}));
    }
    co_await lease->session().flush(Durability::written);
  }

  ClientTools client_tools_;
  Tools& tools_;
  SystemPrompt& prompt_;
};

Task<SessionState> get(Get params, ApiClient& client) {
  const Lease lease = co_await client.open({std::move(params.session_id)});
  co_return SessionState::of(*lease.session);
}

Task<GetWorkspace::Reply> get_workspace(GetWorkspace params, ApiClient& client) {
  const Lease lease = co_await client.open({params.session_id, !params.session_id.empty()});
  co_return {lease->session().header().cwd};
}

Task<Rename::Reply> rename(Rename params, ApiClient& client) {
  co_return {co_await client.host().rename(std::move(params.session_id), std::move(params.title))};
}

Task<Nothing> close(Close params, ApiClient& client) {
  co_await client.host().close(co_await client.host().find(std::move(params.session_id)));
  co_return {};
}

Task<Nothing> remove(Delete params, ApiClient& client) {
  co_await client.host().remove(std::move(params.session_id));
  co_return {};
}

}  // namespace

Result<> add_session_methods(Context& ctx, Api& api, Tools& tools, SystemPrompt& prompt) {
  auto* lifecycle = &ctx.own<Lifecycle>(ctx, tools, prompt);
  DSH_TRY(api.add<Create>(ctx, std::bind_front(&Lifecycle::create, lifecycle)));
  DSH_TRY(api.add<Resume>(ctx, std::bind_front(&Lifecycle::configure, lifecycle)));
  DSH_TRY(api.add<Configure>(ctx, std::bind_front(&Lifecycle::configure, lifecycle)));
  DSH_TRY(api.add<Fork>(ctx, std::bind_front(&Lifecycle::fork, lifecycle)));
  DSH_TRY(api.add<Get>(ctx, get));
  DSH_TRY(api.add<GetWorkspace>(ctx, get_workspace));
  DSH_TRY(api.add<Rename>(ctx, rename));
  DSH_TRY(api.add<Close>(ctx, close));
  DSH_TRY(api.add<Delete>(ctx, remove));
  return {};
}

}  // namespace dsh::api
