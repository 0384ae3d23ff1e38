// What there is to choose from: models, presets and commands.
#include "plugins/api/messages.h"
#include "plugins/api/methods.h"
#include "plugins/api/session_state.h"
#include "plugins/model_choice/model_listing.h"

namespace dsh::api {
namespace {

struct RouteFault {
  std::string provider;
  Error error;

  void describe(Fields& fields) {
    fields.required("provider", provider);
    fields.required("code", error.code);
    fields.required("message", error.message);
  }
};

struct ListModels {
  static constexpr std::string_view method = "model/list";
  static constexpr std::string_view doc = "Asks each route that has its key which models it serves.";

  struct Reply {
    std::vector<ListedModel> models;
    std::vector<RouteFault> unavailable;

    void describe(Fields& fields) {
      fields.required("models", models);
      fields.required("unavailable", unavailable);
    }
  };

  std::vector<std::string> providers;

  void describe(Fields& fields) { fields.sparse("providers", providers, "By default, all."); }
};

struct ListedPreset : PresetInfo {
  void describe(Fields& fields) {
    fields.required("id", id);
    fields.required("name", name);
    fields.required("description", description);
  }
};

struct ListPresets : Nothing {
  static constexpr std::string_view method = "preset/list";
  static constexpr std::string_view doc = "The presets that a new session can have.";

  struct Reply {
    std::vector<ListedPreset> presets;
    std::string default_id;

    void describe(Fields& fields) {
      fields.required("presets", presets);
      fields.required("default", default_id);
    }
  };
};

struct ListedCommand {
  std::string name;
  std::string description;
  std::string hint;

  void describe(Fields& fields) {
    fields.required("name", name, "Without the slash.");
    fields.required("description", description);
    fields.sparse("hint", hint, "Its arguments.");
  }
};

struct ListCommands : OfSession {
  static constexpr std::string_view method = "command/list";
  static constexpr std::string_view doc = "The slash commands of a session.";

  struct Reply {
    std::vector<ListedCommand> commands;

    void describe(Fields& fields) { fields.required("commands", commands); }
  };
};

struct PreviewSession {
  static constexpr std::string_view method = "session/preview";
  static constexpr std::string_view doc = "What a new session would start with. None is kept.";

  struct Reply : ListCommands::Reply {
    SessionState state;

    void describe(Fields& fields) {
      fields.required("state", state);
      ListCommands::Reply::describe(fields);
    }
  };

  OpenRequest open{.may_create = true};

  void describe(Fields& fields) {
    fields.sparse("cwd", open.cwd);
    fields.sparse("preset", open.preset);
  }
};

Task<ListModels::Reply> list_models(const Context& ctx, const Llm& llm, ListModels params, ApiClient& client) {
  const ModelListings listings = co_await ask_routes(llm, ctx.scope(), std::move(params.providers), client.last_stop());
  ListModels::Reply reply{models_in(listings)};
  for (const auto& [route, listing] : listings) {
    if (!listing) reply.unavailable.push_back({route, listing.error()});
  }
  co_return reply;
}

Task<ListPresets::Reply> list_presets(AgentPresets& presets, ListPresets /*params*/, ApiClient& /*client*/) {
  ListPresets::Reply reply{.default_id = presets.default_id()};
  for (PresetInfo& preset : presets.list()) reply.presets.push_back({std::move(preset)});
  co_return reply;
}

Task<ListCommands::Reply> commands_of(const Commands& commands, Agent& agent, Stop stop) {
  ListCommands::Reply reply;
  for (const auto& [name, command] : co_await commands.list(agent, std::move(stop)))
    reply.commands.push_back({name, command->value.description, command->value.hint});
  co_return reply;
}

Task<ListCommands::Reply> list_commands(const Commands& commands, ListCommands params, ApiClient& client) {
  const Lease lease = co_await client.open({std::move(params.session_id)});
  co_return co_await commands_of(commands, lease->agent(), client.last_stop());
}

Task<PreviewSession::Reply> preview_session(const Commands& commands, PreviewSession params, ApiClient& client) {
  params.open.defaults = client.preferences.defaults;
  const Lease lease = co_await client.host().open(std::move(params.open));
  auto listed = co_await attempt(commands_of(commands, lease->agent(), client.last_stop()));
  SessionState state = SessionState::of(*lease.session);
  co_await client.host().discard(lease);
  co_return {co_await std::move(listed), std::move(state)};
}

}  // namespace

Result<> add_catalog_methods(Context& ctx, Api& api, Llm& llm, AgentPresets& presets, Commands& commands) {
  DSH_TRY(api.add<ListModels>(ctx, std::bind_front(list_models, std::cref(ctx), std::cref(llm))));
  DSH_TRY(api.add<ListPresets>(ctx, std::bind_front(list_presets, std::ref(presets))));
  DSH_TRY(api.add<ListCommands>(ctx, std::bind_front(list_commands, std::cref(commands))));
  DSH_TRY(api.add<PreviewSession>(ctx, std::bind_front(preview_session, std::cref(commands))));
  return {};
}

}  // namespace dsh::api
