// `dsh --profile acp`: version 1 of the Agent Client Protocol, on the standard streams.
#include <algorithm>

#include "apps/acp/editor.h"
#include "apps/apps.h"
#include "apps/stdio_server.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/attachments/attachments.h"
#include "plugins/compaction/token_meter.h"
#include "plugins/fs/fs.h"
#include "plugins/query/query.h"
#include "plugins/title/title.h"

namespace dsh::acp {
namespace {

constexpr int protocol_version = 1;
constexpr std::string_view key_method = "api-key";
constexpr const char* usage =
    "Usage: dsh --profile acp\n\nServes an editor by the Agent Client Protocol, on standard input and output, until "
    "the input ends.";

struct Config {
  std::string provider;
  std::string model;

  void describe(Fields& fields) {
    fields.sparse("provider", provider, "The route of new sessions. By default, that of the settings.");
    fields.sparse("model", model, "Their model. Without a provider, it may be `ROUTE/ID`.");
  }
};

struct Initialize {
  static constexpr std::string_view method = "initialize";
  using Reply = Json;

  int version = 0;
  Json capabilities;

  void describe(Fields& fields) {
    fields.required("protocolVersion", version);
    fields.sparse("clientCapabilities", capabilities);
  }
};

struct Authenticate {
  static constexpr std::string_view method = "authenticate";
  using Reply = Json;

  std::string method_id;

  void describe(Fields& fields) { fields.required("methodId", method_id); }
};

std::optional<int> wire_code(const Error& error) {
  const auto is_any = [&](std::initializer_list<std::string_view> codes) {
    return std::ranges::count(codes, error.code) > 0;
  };
  if (is_any({"AUTH", "INVALID_CREDENTIAL", "MISSING_CREDENTIAL"})) return -32000;
  if (error.code == "SESSION_NOT_FOUND") return -32002;
  if (error.code == "ABORTED") return -32800;
  if (error.code.contains("IMAGE") || is_any({"INVALID_SESSION_ID", "INVALID_WORKSPACE", "SESSION_MISMATCH",
                                              "SESSION_TITLE_INVALID", "UNKNOWN_COMMAND", "UNKNOWN_PROVIDER"}))
    return -32602;
  return std::nullopt;
}

JsonObject own_capabilities(const Context& ctx) {
  JsonObject sessions;
  for (const char* method : {"close", "delete", "fork", "resume"}) sessions[method].emplace_object();
  if (ctx.find<SessionQuery>()) sessions["list"].emplace_object();
  if (ctx.find<SessionTitles>()) sessions["title"].emplace_object();
  return {{"loadSession", true},
          {"promptCapabilities", JsonObject{{"image", ctx.find<Attachments>() != nullptr}, {"embeddedContext", true}}},
          {"sessionCapabilities", std::move(sessions)}};
}

// An editor with a terminal runs our own command line there, with `args` added.
JsonObject way_to_add_key(const std::string& route, bool has_terminal) {
  JsonObject way{{"id", key_method}, {"name", "Add an API key"}};
  if (has_terminal) {
    way["type"] = "terminal";
    way["args"] = JsonArray{"auth", "add", route};
  } else {
    way["description"] = fmt::format("Run `dsh auth add {}` in a terminal, and then choose this.", route);
  }
  return way;
}

Task<JsonObject> initialize(Initialize params, Editor& editor) {
  const Services& services = editor.services();
  const auto offered = [&](std::string_view group, std::string_view name) -> const Json& {
    return member(member(params.capabilities, group), name);
  };
  editor.abilities = {.notices = offered("session", "notices").is_object(),
                      .compaction = offered("session", "compaction").is_object(),
                      .forms = offered("elicitation", "form").is_object()};
  const CallConfig model = co_await services.host.default_model(services.model);
  JsonArray ways;
  ways.push_back(way_to_add_key(model.provider, offered("auth", "terminal") == Json(true)));
  co_return JsonObject{{"protocolVersion", protocol_version},
                       {"agentInfo", JsonObject{{"name", "dsh-cpp"}, {"title", "dsh"}, {"version", services.version}}},
                       {"agentCapabilities", own_capabilities(services.ctx)},
                       {"authMethods", std::move(ways)}};
}

Task<JsonObject> authenticate(Authenticate params, Editor& editor) {
  if (params.method_id != key_method) co_return fail("INVALID_VALUE", "methodId: the only one is {}", key_method);
  co_await editor.check_key();
  co_return {};
}

Task<> serve(const Services& services, RpcPeer& peer, Stop stop) {
  Editor editor(services, peer);
  editor.answer<Initialize>(initialize);
  editor.answer<Authenticate>(authenticate);
  add_session_methods(editor);
  add_prompt_methods(editor);
  Effect notices = services.ctx.on<Notice>([&](const Notice& notice) { editor.show_notice(notice.message); });
  const Finally forget([&] { notices.undo(); });
  co_await editor.serve(std::move(stop));
  co_await editor.close_drafts();
}

Task<int> run(const Services& services, Apps& apps, std::vector<std::string> args, Stop stop) {
  if (const auto auth = apps.registry.find(services.ctx.scope(), "auth"); auth && !args.empty() && args[0] == "auth") {
    const Context::Hold hold(*auth->owner);
    co_return co_await auth->value.run({args.begin() + 1, args.end()}, stop);
  }
  RpcPeer* connection = nullptr;
  RpcOptions options{.wire_code = wire_code,
                     .on_abandoned = [&](int64_t id) { connection->notify(CancelRequest{id}); }};
  const auto connect = [&](RpcPeer& peer) {
    connection = &peer;
    return serve(services, peer, stop);
  };
  co_return co_await serve_stdio(usage, std::move(args), services.host, std::move(options), connect, stop);
}

Result<> apply(Context& ctx, const Config& config, Apps& apps, SessionHost& host, Llm& llm, Credentials& credentials,
               Commands& commands, SandboxPolicy& policies, Launch& launch) {
  const auto& services = ctx.own<Services>(
      Services{ctx, host, llm, credentials, commands, policies, {config.provider, config.model}, launch.version});
  DSH_TRY(apps.registry.add(ctx, Apps::of_profile, {std::bind_front(run, std::cref(services), std::ref(apps))}));
  return {};
}

}  // namespace
}  // namespace dsh::acp

namespace dsh {

Plugin acp_plugin() {
  return define_plugin<acp::apply>(
      {.finds = {Attachments::key, Fs::key, SessionQuery::key, SessionTitles::key, TokenMeter::key}});
}

}  // namespace dsh
