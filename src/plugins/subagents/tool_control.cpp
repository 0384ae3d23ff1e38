// `send_message`, `interrupt_agent`, `list_agents` and `report`
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/subagents/control.h"
#include "plugins/tools/tools.h"

namespace dsh {
namespace subagents {

Task<Sent> send_message(Subagents& subagents, Agent& caller, std::string target, std::string text, Stop stop) {
  if (text::trim(text).empty()) co_return fail("INVALID_ARGS", "the message is empty");
  Message message = from_coordinator(std::move(text));
  const Sent sent{message.id};
  co_await subagents.send(caller, std::move(target), std::move(message), std::move(stop));
  co_return sent;
}

}  // namespace subagents

namespace {

using subagents::Interrupted;
using subagents::Sent;

struct SendArgs {
  std::string id;
  std::string message;

  void describe(Fields& fields) {
    fields.required("subagent_id", id);
    fields.required("message", message);
  }
};

struct InterruptArgs {
  std::string id;

  void describe(Fields& fields) { fields.required("agent_id", id); }
};

Result<> apply_control(Context& ctx, Subagents& subagents, Tools& tools) {
  const auto send = [&](const SendArgs& args, ToolCall& call) {
    return subagents::send_message(subagents, call.agent, args.id, args.message, call.stop);
  };
  const auto interrupt = [&](const InterruptArgs& args, ToolCall& call) -> Task<Interrupted> {
    co_return {co_await subagents.interrupt(call.agent, args.id)};
  };
  DSH_TRY(
      tools.add(ctx, Tool<SendArgs, Sent>{.name = "send_message",
                                          .description = "Steer a working subagent, or give a finished one more to do.",
                                          .run = send,
                                          .render = Sent::render}));
  DSH_TRY(tools.add(ctx, Tool<InterruptArgs, Interrupted>{.name = "interrupt_agent",
                                                          .description = "Stop a subagent's work.",
                                                          .run = interrupt,
                                                          .render = Interrupted::render}));
  return {};
}

enum class Reach : uint8_t { children, descendants };
constexpr auto names_of(Reach /*tag*/) { return std::to_array<std::string_view>({"children", "descendants"}); }

struct ListArgs {
  Reach reach = Reach::children;

  void describe(Fields& fields) { fields.optional("scope", reach); }
};

struct Listed {
  std::vector<ChildRecord> agents;

  void describe(Fields& fields) { fields.required("agents", agents); }
};

std::string render_list(const Listed& listed) {
  std::vector<std::string> lines;
  lines.reserve(listed.agents.size());
  for (const ChildRecord& child : listed.agents) {
    const auto indent = static_cast<size_t>(std::max(child.depth - listed.agents.front().depth, 0)) * 2;
    lines.push_back(fmt::format("{}{} [{}{}] {}", std::string(indent, ' '), child.id, name_of(child.status),
                                child.mode == ChildMode::one_shot ? ", one-shot" : "", child.label));
  }
  return lines.empty() ? "You have no subagents." : text::join(lines, "\n");
}

Result<> apply_list(Context& ctx, Subagents& subagents, Tools& tools) {
  const auto list = [&](const ListArgs& args, ToolCall& call) -> Task<Listed> {
    co_return {co_await subagents.list(call.agent.id(), args.reach == Reach::descendants)};
  };
  DSH_TRY(tools.add(
      ctx, Tool<ListArgs, Listed>{
               .name = "list_agents", .description = "List your subagents.", .run = list, .render = render_list}));
  return {};
}

struct ReportArgs {
  std::string output;

  void describe(Fields& fields) { fields.required("output", output); }
};

// Every agent has it, so that a child's requests begin as its parent's do, for the provider's cache.
Result<> apply_report(Context& ctx, Subagents& subagents, Tools& tools) {
  const auto report = [&](const ReportArgs& args, ToolCall& call) -> Task<Sent> {
    co_return {co_await subagents.report(call.agent, args.output)};
  };
  DSH_TRY(tools.add(
      ctx, Tool<ReportArgs, Sent>{
               .name = "report",
               .description = "Only as a subagent: tell your parent something that cannot wait for your answer.",
               .run = report,
               .render = Sent::render}));
  return {};
}

}  // namespace

Plugin tool_subagent_control_plugin() { return define_plugin<apply_control>({.optional = true}); }
Plugin tool_subagent_list_agents_plugin() { return define_plugin<apply_list>({.optional = true}); }
Plugin tool_subagent_report_plugin() { return define_plugin<apply_report>({.optional = true}); }

}  // namespace dsh
