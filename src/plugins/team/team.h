// A team, as one of its members sees it. Teammates are continuable children of the lead.
#pragma once

#include "plugins/agent/agent.h"
#include "plugins/team/team_state.h"

namespace dsh {
class Subagents;
class Tools;
}  // namespace dsh

namespace dsh::team {

struct Config {
  int max_members = 16;
  int max_tasks = 500;
  int max_waiting_messages = 100;
  int max_text_bytes = 32'000;

  void describe(Fields& fields) {
    fields.optional("maxMembers", max_members, "Besides the lead.").at_least(1);
    fields.optional("maxTasks", max_tasks, "On the board at once.").at_least(1);
    fields.optional("maxPendingMessagesPerMember", max_waiting_messages).at_least(1);
    fields.optional("maxMessageBytes", max_text_bytes, "Of a message, or of a task.").at_least(1);
  }
};

struct Team {
  Agent& lead;
  const TeamState& state;
  std::string me;  // Empty for a subagent that is no teammate.

  static Task<Team> of(Agent& agent);
  // The same, but fails with NOT_A_MEMBER for such a subagent.
  static Task<Team> joined_by(Agent& agent);

  bool is_led_by_me() const { return me == lead_name; }
  // By name or by session. The lead counts too.
  std::optional<Member> find(std::string_view name) const;

  // Synced before it returns.
  template <class Event>
  Task<> log(Event event) const {
    event.team_id = lead.id();
    lead.session().append(std::move(event));
    return lead.session().flush(Durability::synced);
  }
};

Result<> add_board_tools(Context& ctx, const Config& config, Tools& tools);
Result<> add_mail_tools(Context& ctx, const Config& config, Subagents& subagents, Tools& tools);

}  // namespace dsh::team
