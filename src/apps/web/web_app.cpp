// `dsh web`: the web client, and the API over a WebSocket.
#include "apps/apps.h"
#include "apps/sandbox_options.h"
#include "apps/web/site.h"
#include "base/os/network.h"
#include "base/os/process.h"
#include "base/os/system.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/api/api.h"
#include "plugins/sandbox/environment.h"

namespace dsh::web {
namespace {

constexpr size_t max_frame_bytes = 64 << 20;
constexpr const char* usage = "Usage: dsh web [OPTION]...\n\nServes the web app for the current folder, and opens it.";

struct Config {
  std::string host = "127.0.0.1";
  int port = 3080;
  std::vector<std::string> trusted_hosts;
  std::string certificate_file;
  std::string key_file;
  bool behind_proxy = false;
  bool opens_browser = true;
  int max_connections = 256;

  void describe(Fields& fields) {
    fields.optional("host", host, "The address to listen on.");
    fields.optional("port", port, "0 takes any free one.").between(0, 65'535);
    fields.sparse("trustedHosts", trusted_hosts, "Further names by which browsers may reach it.");
    fields.sparse("tlsCert", certificate_file, "A PEM file with the certificate and its chain.");
    fields.sparse("tlsKey", key_file);
    fields.sparse("behindProxy", behind_proxy, "Something else does TLS, and the way from it to here is private.");
    fields.optional("open", opens_browser, "Open the browser at the start.");
    fields.optional("maxConnections", max_connections).at_least(1);
  }
};

// Nothing after printing the help.
Result<std::optional<Config>> with_arguments(Config config, std::vector<std::string> args, SandboxOptions& sandbox) {
  std::optional<std::string> host;
  std::optional<std::string> port;
  std::optional<std::string> certificate;
  std::optional<std::string> key;
  bool stays_closed = false;
  CommandLine line(usage);
  line.option("port", "N", port, "By default 3080. 0 takes any free one.");
  line.flag("no-open", stays_closed, "Do not open the browser.");
  line.option("host", "ADDRESS", host, "Listen here, not on 127.0.0.1. It needs TLS, or --behind-proxy.");
  line.list("trusted-host", "NAME", config.trusted_hosts, "A further name by which browsers may reach it.");
  line.option("tls-cert", "FILE", certificate, "Speak HTTPS with this certificate, in PEM.");
  line.option("tls-key", "FILE", key, "Its key.");
  line.flag("behind-proxy", config.behind_proxy, "Something else does TLS, and the way from it to here is private.");
  sandbox.declare(line);
  const auto words = DSH_TRY(line.parse(std::move(args)));
  if (!words) return std::nullopt;
  if (!words->empty()) return fail("USAGE", "dsh web takes only options. To run a task: dsh --profile headless TASK");
  if (port) {
    config.port = from_json<int>(parse_json(*port).value_or(nullptr)).value_or(-1);
    if (config.port < 0 || config.port > UINT16_MAX) return fail("USAGE", "--port takes a number from 0 to 65535");
  }
  config.host = host.value_or(config.host);
  config.certificate_file = certificate.value_or(config.certificate_file);
  config.key_file = key.value_or(config.key_file);
  config.opens_browser = config.opens_browser && !stays_closed;
  if (config.certificate_file.empty() != config.key_file.empty())
    return fail("USAGE", "--tls-cert and --tls-key go together");
  return config;
}

// Adds the name that the address itself gives to the trusted ones.
Result<std::string> address_to_bind(Config& config) {
  if (config.host == "localhost") config.host = "127.0.0.1";
  std::string address = config.host == "127.0.0.1" ? config.host : DSH_TRY(os::resolve_host(config.host)).at(0);
  if (!address.starts_with("127.") && address != "::1" && config.certificate_file.empty() && !config.behind_proxy) {
    return fail("USAGE",
                "on {} the secret would cross the network in the clear. Give --tls-cert and --tls-key, or "
                "--behind-proxy if something else does TLS",
                config.host);
  }
  if (address != "0.0.0.0" && address != "::" && config.host != "127.0.0.1")
    config.trusted_hosts.push_back(config.host.contains(':') ? '[' + config.host + ']' : config.host);
  return address;
}

std::string base_url(const Config& config, int port) {
  const std::string name = config.trusted_hosts.empty() ? "127.0.0.1" : config.trusted_hosts.front();
  if (config.behind_proxy && !config.trusted_hosts.empty()) return fmt::format("https://{}/", name);
  const bool has_port = name.contains(':') && !name.ends_with(']');
  return fmt::format("{}://{}{}/", config.certificate_file.empty() ? "http" : "https", name,
                     has_port ? "" : fmt::format(":{}", port));
}

// The shell ends at once, so the browser is not ours to wait for or to end.
Task<> open_browser(const Context& ctx, std::string url) {
  const std::string opener = os::env("BROWSER").value_or(os::env("WSL_DISTRO_NAME") ? "wslview" : "xdg-open");
  const auto shell = co_await os::Child::start(
      {{"sh", "-c", R"(command -v "$0" && { "$0" "$1" </dev/null >/dev/null 2>&1 & })", opener, std::move(url)},
       scrubbed_environment(ctx)});
  if ((co_await shell->end(Millis(5000))).code != 0)
    tell_user(fmt::format("there is no {} to open a browser with; open the address yourself", opener));
}

Task<> serve_socket(Api& api, os::Pipe lines, Stop stop) {
  RpcPeer peer(std::move(lines.read), std::move(lines.write),
               {.is_client = true, .max_message_bytes = max_frame_bytes});
  std::ignore = co_await attempt(api.serve(peer, std::move(stop)));
  peer.close("the connection has ended");
  co_await peer.join();
}

struct WebApp {
  const Context& ctx;
  const Config& defaults;
  Api& api;
  SessionHost& host;
  const Launch& launch;

  Task<int> run(std::vector<std::string> args, Stop stop) const {
    SandboxOptions sandbox;
    std::optional<Config> config = co_await with_arguments(defaults, std::move(args), sandbox);
    if (!config) co_return 0;
    co_await sandbox.apply(ctx);

    std::optional<Access> access;
    TaskScope clients([](const Error& error) { tell_user(error.message); });
    const auto handle = [&](const ServerRequest& request) {
      return answer(request, *access,
                    [&](os::Pipe lines) { clients.spawn(serve_socket(api, std::move(lines), stop)); });
    };
    auto server =
        HttpServer::listen({co_await address_to_bind(*config), config->port, config->certificate_file, config->key_file,
                            safety_headers(), static_cast<size_t>(config->max_connections), max_frame_bytes},
                           handle);
    if (!server && server.error().code == "ADDRESS_IN_USE")
      co_return fail("ADDRESS_IN_USE", "port {} is in use, perhaps by another dsh web. Choose another with --port N",
                     config->port);
    if (!server) co_return Failed(server.error());
    const int port = (*server)->port();
    access = co_await Access::open(launch.home, port, config->trusted_hosts);

    const std::string url = base_url(*config, port);
    co_await os::write_stdout(fmt::format("{}#secret={}\n", url, access->secret()));
    tell_user("the web app is running, and the address above signs you in. Ctrl-C stops it.");
    if (config->opens_browser) clients.spawn(open_browser(ctx, url + "#ticket=" + access->issue_ticket()));

    std::ignore = co_await attempt(Condition().until([] { return false; }, stop));
    server->reset();
    co_await clients.join();
    co_await host.close_all();
    co_return 0;
  }
};

Result<> apply(Context& ctx, const Config& config, Apps& apps, Api& api, SessionHost& host, Launch& launch) {
  const auto& app = ctx.own<WebApp>(ctx, config, api, host, launch);
  DSH_TRY(apps.registry.add(ctx, Apps::of_profile, {std::bind_front(&WebApp::run, &app)}));
  return {};
}

}  // namespace
}  // namespace dsh::web

namespace dsh {
Plugin web_app_plugin() { return define_plugin<web::apply>(); }
}  // namespace dsh
