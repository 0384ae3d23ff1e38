// Routes and their keys. A key can be written, and never read.
#include "kernel/plugin.h"
#include "plugins/api/api.h"
#include "plugins/authorization/authorization.h"
#include "plugins/authorization/route_keys.h"
#include "plugins/credentials/credentials.h"

namespace dsh {
namespace {

struct ListedRoute {
  std::string id;
  std::string key_name;
  std::string key_source;
  bool is_stored = false;
  bool is_ready = false;
  std::string detail;

  void describe(Fields& fields) {
    fields.required("id", id);
    fields.sparse("keyName", key_name);
    fields.sparse("keySource", key_source, "Where the key in use comes from, if there is one.");
    fields.required("keyStored", is_stored, "The home's store has one, which can be removed.");
    fields.required("ready", is_ready, "It lacks no key or address. Its server has not been asked.");
    fields.required("detail", detail, "Its endpoint, or what it lacks.");
  }
};

struct ListRoutes : Nothing {
  static constexpr std::string_view method = "provider/list";
  static constexpr std::string_view doc = "The routes, and whether each has its key.";

  struct Reply {
    std::vector<ListedRoute> routes;

    void describe(Fields& fields) { fields.required("providers", routes); }
  };
};

struct SetKey {
  static constexpr std::string_view method = "credential/set";
  static constexpr std::string_view doc = "Stores or removes a key, as `dsh auth` does.";

  struct Reply {
    std::vector<std::string> remarks;

    void describe(Fields& fields) { fields.required("remarks", remarks, "For the person."); }
  };

  std::string name;
  std::optional<std::string> secret;

  void describe(Fields& fields) {
    fields.required("name", name, "A route, or a key's name.");
    fields.optional("secret", secret, "Without one, the stored key is removed.");
  }
};

// Some servers take their key in the query.
std::string without_query(std::string detail) {
  const size_t start = detail.find('?');
  return start == std::string::npos ? detail : detail.erase(start, detail.find(", ", start) - start);
}

struct Keys {
  const Context& ctx;
  Llm& llm;
  Credentials& credentials;
  Authorization& authorization;

  Task<ListRoutes::Reply> list(ListRoutes /*params*/, ApiClient& /*client*/) const {
    StringMap<std::string> key_names = route_keys(llm, ctx.scope());
    const auto stored = credentials.stored_names().value_or(std::vector<std::string>());
    ListRoutes::Reply reply;
    for (const std::string& id : llm.providers(ctx.scope())) {
      const std::string& name = key_names[id];
      const Result<std::string> checked = co_await attempt(llm.check(ctx.scope(), id));
      ListedRoute route{id, name, "", std::ranges::count(stored, name) > 0, checked.has_value()};
      route.detail = checked ? without_query(*checked) : checked.error().message;
      if (!name.empty()) route.key_source = (co_await attempt(credentials.resolve(name))).value_or(Credential()).source;
      reply.routes.push_back(std::move(route));
    }
    co_return reply;
  }

  Task<SetKey::Reply> set(SetKey params, ApiClient& client) const {
    const std::string name = co_await credential_for(llm, ctx.scope(), params.name);
    SetKey::Reply reply;
    if (!params.secret) {
      co_await credentials.store(name, std::nullopt);
      co_return reply;
    }
    const auto tell = [&](std::string_view remark) { reply.remarks.emplace_back(remark); };
    const auto give = [&](const std::string& /*question*/) { return ready(*params.secret); };
    co_await authorization.run(ctx.scope(), Authorization::api_key_method, {name, tell, give, client.last_stop()});
    co_return reply;
  }
};

Result<> apply(Context& ctx, Api& api, Llm& llm, Credentials& credentials, Authorization& authorization) {
  const auto* keys = &ctx.own<Keys>(ctx, llm, credentials, authorization);
  DSH_TRY(api.add<ListRoutes>(ctx, std::bind_front(&Keys::list, keys)));
  DSH_TRY(api.add<SetKey>(ctx, std::bind_front(&Keys::set, keys)));
  return {};
}

}  // namespace

Plugin api_keys_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
