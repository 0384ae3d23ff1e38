// `dsh permissions` and /permissions
#include "apps/apps.h"
#include "base/command_line.h"
#include "base/text.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/commands/commands.h"
#include "plugins/permissions/permissions.h"

namespace dsh {
namespace {

constexpr const char* usage = R"(Usage: dsh permissions [list]
       dsh permissions add user|project RULE
       dsh permissions remove user|project NUMBER

Looks after the rules for all projects (user), and for the current folder (project). Rules look like these:

  'deny: {command: git push}'
  'ask: {tool: write, path: migrations/}'
  'allow: {host: "*.example.com"}'
  'allow: {command: docker ps *, sandbox: danger-full-access}')";

Task<int> run(Permissions& permissions, const Launch& launch, std::vector<std::string> args, Stop /*stop*/) {
  const auto words = co_await CommandLine(usage).parse(std::move(args));
  if (!words) co_return 0;
  const std::string said = co_await permissions.manage(text::join(*words, " "), launch.cwd, nullptr);
  co_await print_text(said + '\n');
  co_return 0;
}

Task<std::string> run_in_session(Permissions& permissions, CommandCall& call) {
  co_return co_await permissions.manage(call.args, call.agent.session().header().cwd, &call.agent);
}

Result<> apply(Context& ctx, Apps& apps, Commands& commands, Permissions& permissions, Launch& launch) {
  DSH_TRY(apps.registry.add(ctx, "permissions", {std::bind_front(run, std::ref(permissions), std::cref(launch))}));
  DSH_TRY(commands.add(ctx, "permissions",
                       {"List, add or remove permission rules.", "[add WHERE RULE | remove WHERE NUMBER]",
                        std::bind_front(run_in_session, std::ref(permissions))}));
  return {};
}

}  // namespace

Plugin permissions_command_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
