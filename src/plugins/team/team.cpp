// `tool-agent-team`, and its tools for the roster.
#include "plugins/team/team.h"

#include "base/embedded.h"
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/agent/lineage.h"
#include "plugins/subagents/control.h"
#include "plugins/tools/tools.h"

namespace dsh {
namespace team {

Task<Team> Team::of(Agent& agent) {
  Agent& lead = root_of(agent);
  Team team{lead, *co_await lead.session().view<TeamState>()};
  if (const auto member = team.find(agent.id())) team.me = member->name;
  co_return team;
}

Task<Team> Team::joined_by(Agent& agent) {
  const Team team = co_await of(agent);
  if (team.me.empty()) co_return fail("NOT_A_MEMBER", "only the lead and its teammates can do that");
  co_return team;
}

std::optional<Member> Team::find(std::string_view name) const {
  if (name == lead_name || name == lead.id()) return Member{std::string(lead_name), "", lead.id()};
  for (const Member& member : state.members_of(lead.id())) {
    if (member.name == name || member.session_id == name) return member;
  }
  return {};
}

namespace {

constexpr size_t max_name_bytes = 40;
constexpr size_t max_description_bytes = 500;

enum class Start : uint8_t { fresh, fork };
constexpr auto names_of(Start /*tag*/) { return std::to_array<std::string_view>({"fresh", "fork"}); }

struct SpawnArgs {
  std::string name;
  std::string description;
  std::string prompt;
  Start start = Start::fresh;

  void describe(Fields& fields) {
    fields.required("name", name, "Lower-case letters, digits and dashes.");
    fields.required("description", description, "Its role.");
    fields.required("prompt", prompt);
    fields.optional("context", start, "A fork knows this conversation up to your current turn.");
  }
};

struct Spawned {
  Member member;

  void describe(Fields& fields) { fields.required("member", member); }
};

Task<Spawned> spawn(const Config& config, Subagents& subagents, const SpawnArgs& args, ToolCall& call) {
  const Team team = co_await Team::of(call.agent);
  const std::string& name = args.name;
  if (!team.is_led_by_me()) co_return fail("NOT_THE_LEAD", "only the lead adds teammates");
  if (name.empty() || name.size() > max_name_bytes ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos)
    co_return fail("INVALID_ARGS", "a name is 1 to {} lower-case letters, digits and dashes", max_name_bytes);
  if (team.find(name) || name == "unowned") co_return fail("DUPLICATE_NAME", "the name {} is taken", name);
  if (std::ssize(team.state.members_of(team.lead.id())) >= config.max_members)
    co_return fail("TEAM_LIMIT", "a team has {} teammates at most; use followup_task", config.max_members);

  Member member{name, text::one_line(args.description, max_description_bytes)};
  // It must be on the roster before its first call.
  Effect enrolling = call.agent.context().on<SubagentStarted>([&](const SubagentStarted& started) {
    if (started.child.call_id != call.id || !member.session_id.empty()) return;
    member.session_id = started.child.id;
    call.session().append(MemberJoined{{team.lead.id()}, member});
  });
  const Finally enrolled([&] { enrolling.undo(); });
  co_await subagents.start(
      call.agent,
      {.provider = args.start == Start::fork ? "fork" : "spawn",
       .label = name,
       .prompt = args.prompt,
       .call_id = call.id,
       .mode = ChildMode::continuable,
       .persona = fmt::format("You are the teammate \"{}\": {}\n{}", name, member.description,
                              text::trim(embedded_file("config/prompts/teammate.md").value_or("")))},
      call.stop);
  co_await call.session().flush(Durability::synced);
  co_return {std::move(member)};
}

struct Listed {
  struct Row {
    Member member;
    std::string status;

    void describe(Fields& fields) {
      member.describe(fields);
      fields.required("status", status);
    }
  };

  std::vector<Row> agents;

  void describe(Fields& fields) { fields.required("agents", agents); }
};

// The team, and then the caller's other subagents.
Task<Listed> list(Subagents& subagents, const Nothing& /*args*/, ToolCall& call) {
  const Team team = co_await Team::of(call.agent);
  Listed listed{{{{std::string(lead_name), "", team.lead.id()}, std::string(name_of(team.lead.status()))}}};
  for (const ChildRecord& child : co_await subagents.list(team.lead.id(), true)) {
    const std::optional<Member> member = team.find(child.id);
    if (member || child.parent_id == call.agent.id())
      listed.agents.push_back(
          {member.value_or(Member{child.id, child.label, child.id}), std::string(name_of(child.status))});
  }
  co_return listed;
}

std::string render_list(const Listed& listed) {
  std::string lines;
  for (const auto& [member, status] : listed.agents)
    lines += text::one_line(fmt::format("{} [{}] {}", member.name, status, member.description), SIZE_MAX) + '\n';
  return std::string(text::trim(lines));
}

struct InterruptArgs {
  std::string target;

  void describe(Fields& fields) { fields.required("target", target); }
};

Task<subagents::Interrupted> interrupt(Subagents& subagents, const InterruptArgs& args, ToolCall& call) {
  const std::optional<Member> member = (co_await Team::of(call.agent)).find(args.target);
  co_return {co_await subagents.interrupt(call.agent, member ? member->session_id : args.target)};
}

Result<> apply(Context& ctx, const Config& config, Sessions& sessions, Subagents& subagents, Tools& tools) {
  if (tools.visible(ctx.scope()).contains("send_message") || tools.visible(ctx.scope()).contains("list_agents"))
    return fail("INVALID_CONFIG",
                "its tools replace those of tool-subagent-control and tool-subagent-list-agents; "
                "disable both rows");
  sessions.project<TeamState>(ctx);
  DSH_TRY(tools.add(
      ctx, Tool<SpawnArgs, Spawned>{
               .name = "spawn_teammate",
               .description = "Only if the user asks for a team: add a lasting teammate, which shares your workspace "
                              "and task board. It works in the background, and its answers wake you.",
               .run = std::bind_front(spawn, std::cref(config), std::ref(subagents)),
               .render = [](const Spawned& spawned) { return spawned.member.name + " has joined, and is at work."; }}));
  DSH_TRY(tools.add(ctx, Tool<Nothing, Listed>{.name = "list_agents",
                                               .description = "List the team, and your other subagents.",
                                               .run = std::bind_front(list, std::ref(subagents)),
                                               .render = render_list}));
  DSH_TRY(tools.add(ctx, Tool<InterruptArgs, subagents::Interrupted>{
                             .name = "interrupt_agent",
                             .description = "Stop a subagent's work or, as the lead, a teammate's.",
                             .run = std::bind_front(interrupt, std::ref(subagents)),
                             .render = subagents::Interrupted::render}));
  DSH_TRY(add_mail_tools(ctx, config, subagents, tools));
  return add_board_tools(ctx, config, tools);
}

}  // namespace
}  // namespace team

Plugin tool_agent_team_plugin() { return define_plugin<team::apply>(); }

}  // namespace dsh
