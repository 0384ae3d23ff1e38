// `dsh --profile sdk`: the API on the standard streams.
#include "apps/apps.h"
#include "apps/stdio_server.h"
#include "kernel/plugin.h"
#include "plugins/api/api.h"

namespace dsh {
namespace {

constexpr const char* usage =
    "Usage: dsh --profile sdk\n\nServes the API as JSON-RPC on standard input and output, one message a line, until "
    "the input ends.";

struct Shutdown : Nothing {
  static constexpr std::string_view method = "shutdown";
  static constexpr std::string_view doc = "Closes every session, answers, and exits.";
  using Reply = Nothing;
};

Task<Nothing> shut_down(Shutdown /*params*/, ApiClient& client) {
  client.peer().end_input("the client asked to shut down");
  co_await client.host().close_all();
  co_return {};
}

Result<> apply(Context& ctx, Apps& apps, Api& api, SessionHost& host) {
  DSH_TRY(api.add<Shutdown>(ctx, shut_down));
  const auto run = [&api, &host](std::vector<std::string> args, const Stop& stop) {
    return serve_stdio(
        usage, std::move(args), host, {}, [&api, stop](RpcPeer& peer) { return api.serve(peer, stop); }, stop);
  };
  DSH_TRY(apps.registry.add(ctx, Apps::of_profile, {run}));
  return {};
}

}  // namespace

Plugin sdk_jsonrpc_server_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
