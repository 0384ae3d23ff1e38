// `dsh sandbox -- COMMAND`: runs a command as the model's would run.
#include "apps/apps.h"
#include "apps/sandbox_options.h"
#include "base/os/system.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/network/ports.h"
#include "plugins/permissions/permission_presets.h"

namespace dsh {
namespace {

constexpr const char* owner = "\ndsh sandbox";  // No session has such an id.
constexpr int signalled_exit_code = 128;

struct SandboxCommand {
  Context& ctx;
  SandboxPolicy& policies;
  Subprocess& subprocess;
  const Launch& launch;

  Result<> expose(const Policy& policy, const std::string& port, const Stop& stop) const {
    auto* ports = ctx.find<SandboxPorts>();
    if (!ports) return fail("MISSING_SERVICE", "--expose needs the row sandbox-ports");
    const Result<Destination> parsed = Destination::parse_rule("localhost:" + port);
    if (!parsed) return fail("USAGE", "--expose takes a port");
    tell_user(
        fmt::format("port {} is at http://127.0.0.1:{}/", port, DSH_TRY(ports->expose(policy, *parsed->port, stop))));
    return {};
  }

  Task<int> run(std::vector<std::string> args, Stop stop) const {
    SandboxOptions options;
    std::optional<std::string> mode;
    std::vector<std::string> exposed;
    CommandLine line(
        "Usage: dsh sandbox [OPTION]... -- COMMAND [ARGUMENT]...\n\nRuns COMMAND as the model's commands run: in the "
        "sandbox, with no terminal and no input. Nobody is asked about a host.\nExits as COMMAND does.");
    line.option("mode", "MODE", mode, "read-only, workspace-write or danger-full-access.");
    options.declare(line);
    line.list("expose", "PORT", exposed, "Open a server in the sandbox to this machine; may be repeated.");
    auto words = co_await line.parse(std::move(args));
    if (!words) co_return 0;
    if (words->empty()) co_return fail("USAGE", "give a command, as in: dsh sandbox -- npm test");
    co_await options.apply(ctx);
    Policy policy = policy_for_new_session(ctx, policies, launch.cwd);
    if (mode) policy.mode = co_await from_json<SandboxMode>(Json(*mode));
    for (const std::string& port : exposed) co_await expose(policy, port, stop);

    Canceller ending(stop);
    const auto print = [&](OutputStream stream, std::string_view bytes) {
      if (stream == OutputStream::err) return os::write_stderr(bytes);
      if (!os::write_stdout(bytes)) ending.cancel();
    };
    const ProcessExit exit = co_await subprocess.run({.argv = std::move(*words),
                                                      .cwd = launch.cwd,
                                                      .policy = policy,
                                                      .owner = owner,
                                                      .timeout = std::nullopt,
                                                      .on_output = print,
                                                      .stop = ending.token()});
    if (auto* proxy = ctx.find<SandboxProxy>()) {
      for (const std::string& refusal : proxy->take_refusals(owner)) tell_user(refusal);
    }
    if (!exit.exit_code) tell_user("the command was ended by " + exit.signal);
    co_return exit.exit_code.value_or(signalled_exit_code);
  }
};

Result<> apply(Context& ctx, Apps& apps, SandboxPolicy& policies, Subprocess& subprocess, Launch& launch) {
  const auto& command = ctx.own<SandboxCommand>(ctx, policies, subprocess, launch);
  DSH_TRY(apps.registry.add(ctx, "sandbox", {std::bind_front(&SandboxCommand::run, &command)}));
  return {};
}

}  // namespace

Plugin sandbox_command_plugin() {
  return define_plugin<apply>(
      {.optional = true, .finds = {AllowedHosts::key, PermissionPresets::key, SandboxPorts::key, SandboxProxy::key}});
}

}  // namespace dsh
