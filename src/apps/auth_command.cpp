// `dsh auth`: stores, lists and removes keys. It never shows one, nor an argument that might be one.
#include <algorithm>

#include "apps/apps.h"
#include "base/command_line.h"
#include "base/encoding.h"
#include "base/os/hidden_input.h"
#include "base/os/system.h"
#include "kernel/plugin.h"
#include "plugins/authorization/authorization.h"
#include "plugins/authorization/route_keys.h"
#include "plugins/credentials/credentials.h"

namespace dsh {
namespace {

constexpr size_t max_key_bytes = 64 << 10;
constexpr const char* introduction =
    "Usage: dsh auth [list]          Show which keys are set, and where.\n"
    "       dsh auth add ROUTE       Store a key, from a hidden prompt or standard input.\n"
    "       dsh auth remove ROUTE    Remove a stored key.\n\n"
    "In place of a route, such as openai, give any key's name, such as EXA_API_KEY.";

Task<std::string> ask_secret(Stop stop, std::string question) {
  if (os::stdin_is_terminal()) co_return co_await os::read_hidden_line(question + " (not shown): ", stop);
  co_return (co_await decode_text(co_await os::read_stdin(max_key_bytes, stop))).text;
}

struct AuthCommand {
  Context& ctx;
  Authorization& authorization;
  Credentials& credentials;
  Llm& llm;

  Task<int> run(std::vector<std::string> args, Stop stop) const {
    std::optional<std::string> method;
    CommandLine line(introduction);
    line.option("method", "NAME", method, "With add: another plugin's way to sign in.");
    const auto words = co_await line.parse(std::move(args));
    if (!words) co_return 0;
    const std::string action = words->empty() ? "list" : words->front();
    if (action == "list" && words->size() <= 1) {
      co_await list();
    } else if (action == "add" && words->size() == 2) {
      co_await authorization.run(ctx.scope(), method.value_or(Authorization::api_key_method),
                                 {co_await credential_for(llm, ctx.scope(), words->back()), tell_user,
                                  std::bind_front(ask_secret, stop), stop});
    } else if (action == "remove" && words->size() == 2) {
      co_await remove(co_await credential_for(llm, ctx.scope(), words->back()));
    } else {
      co_return fail("USAGE",
                     "that is not one of the forms below. A key is never an argument, which others can see\n{}",
                     introduction);
    }
    co_return 0;
  }

  Task<> list() const {
    StringMap<std::string> routes_by_key;
    for (const std::string& name : co_await credentials.stored_names()) routes_by_key[name];
    for (const auto& [route, name] : route_keys(llm, ctx.scope()))
      routes_by_key[name] += (routes_by_key[name].empty() ? "" : ",") + route;
    std::string table = fmt::format("{:<22} {:<18} SOURCE\n", "KEY", "ROUTE");
    for (const auto& [name, routes] : routes_by_key) {
      const Result<Credential> found = co_await attempt(credentials.resolve(name));
      table +=
          fmt::format("{:<22} {:<18} {}\n", name, routes.empty() ? "-" : routes, found ? found->source : "not set");
    }
    co_await print_text(table);
  }

  Task<> remove(std::string name) const {
    const bool stored = std::ranges::count(co_await credentials.stored_names(), name) > 0;
    if (stored) tell_user(fmt::format("removed {} from {}", name, co_await credentials.store(name, std::nullopt)));
    if (const Result<Credential> left = co_await attempt(credentials.resolve(name)))
      tell_user(fmt::format("{} is still set in {}", name, left->source));
    if (!stored) co_await fail("MISSING_CREDENTIAL", "{} is not stored", name);
  }
};

Result<> apply(Context& ctx, Apps& apps, Authorization& authorization, Credentials& credentials, Llm& llm) {
  const auto& command = ctx.own<AuthCommand>(ctx, authorization, credentials, llm);
  DSH_TRY(apps.registry.add(ctx, "auth", {std::bind_front(&AuthCommand::run, &command)}));
  return {};
}

}  // namespace

Plugin auth_command_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
