// `sandbox_port` for the model, and /expose and /forward for the person.
#include "kernel/plugin.h"
#include "plugins/commands/commands.h"
#include "plugins/network/ports.h"
#include "plugins/tools/tools.h"

namespace dsh {
namespace {

enum class Action : uint8_t { expose, forward };
constexpr auto names_of(Action /*tag*/) { return std::to_array<std::string_view>({"expose", "forward"}); }

struct Args {
  Action action = Action::expose;
  int port = 0;
  std::string host;

  void describe(Fields& fields) {
    fields.required("action", action);
    fields.required("port", port).between(1, UINT16_MAX);
    fields.sparse("host", host, "To forward to; localhost unless given.");
  }
};

struct Opened {
  std::string text;
  int port = 0;

  void describe(Fields& fields) {
    fields.required("text", text);
    fields.required("port", port);
  }
};

Result<Destination> parse_destination(const std::string& words) {
  Destination destination = DSH_TRY(Destination::parse_rule(words.contains(':') ? words : "localhost:" + words));
  if (!destination.port || destination.host.contains('*')) return fail("INVALID_HOST", "give PORT or HOST:PORT");
  return destination;
}

struct Ports {
  const Context& ctx;
  SandboxPorts& ports;
  SandboxPolicy& policies;

  Task<Opened> open(Agent& agent, Action action, Destination destination) const {
    const Policy policy = policies.for_session(agent.session());
    const Stop stop = agent.context().stop();
    if (action == Action::forward) {
      const int port = co_await ports.forward(policy, destination, stop);
      co_return {fmt::format("In the sandbox, {} is now at 127.0.0.1:{}.", destination.text(), port), port};
    }
    const int port = co_await ports.expose(policy, *destination.port, stop);
    co_return {fmt::format("The sandbox's port {} is now at http://127.0.0.1:{}/", *destination.port, port), port};
  }

  Task<Opened> run_tool(const Args& args, ToolCall& call) const {
    const bool is_outward = args.action == Action::forward;
    const Destination destination = co_await parse_destination(
        fmt::format("{}:{}", args.host.empty() || !is_outward ? "localhost" : args.host, args.port));
    co_await require_approval(
        ctx, call,
        is_outward ? fmt::format("let commands connect to {} for the rest of this session", destination.text())
                   : fmt::format("open the sandbox's port {} to this machine", args.port));
    co_return co_await open(call.agent, args.action, destination);
  }

  Task<std::string> run_command(Action action, CommandCall& call) const {
    const Opened opened = co_await open(call.agent, action, co_await parse_destination(call.args));
    if (action == Action::forward) call.agent.inject(Message::from_plugin("tool-sandbox-port", "notice", opened.text));
    co_return opened.text;
  }
};

Result<> apply(Context& ctx, SandboxPorts& service, SandboxPolicy& policies, Tools& tools, Commands& commands) {
  const auto* ports = &ctx.own<Ports>(ctx, service, policies);
  DSH_TRY(commands.add(ctx, "expose",
                       {"Open a server in the sandbox to your browser.", "port",
                        std::bind_front(&Ports::run_command, ports, Action::expose)}));
  DSH_TRY(commands.add(ctx, "forward",
                       {"Let commands reach a server outside, such as a database.", "[host:]port",
                        std::bind_front(&Ports::run_command, ports, Action::forward)}));
  DSH_TRY(tools.add(
      ctx,
      Tool<Args, Opened>{.name = "sandbox_port",
                         .description = "The sandbox has its own localhost. With the user's approval, `expose` opens "
                                        "a server of yours to their browser, and `forward` lets commands reach a "
                                        "server outside, such as a database.",
                         .run = std::bind_front(&Ports::run_tool, ports),
                         .render = [](const Opened& opened) { return opened.text; }}));
  return {};
}

}  // namespace

Plugin tool_sandbox_port_plugin() { return define_plugin<apply>({.optional = true, .finds = {Approval::key}}); }

}  // namespace dsh
