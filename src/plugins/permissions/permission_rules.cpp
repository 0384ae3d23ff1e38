// `permission-rules`: holds calls, connections and requests for approval against the rules.
#include "base/text.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/agent/lineage.h"
#include "plugins/permissions/permissions.h"
#include "plugins/permissions/rule_book.h"

namespace dsh {
namespace {

constexpr size_t max_typed_bytes = 4096;
constexpr size_t max_noted_hosts = 1000;

struct Ruled {
  static constexpr std::string_view type = "permission/decided";
  static constexpr bool ignorable = true;

  Permit effect = Permit::deny;
  std::string rule;
  std::optional<Shelf> shelf;
  std::string error;
  std::string call_id;
  std::string host;

  std::string citation() const { return fmt::format("the {} rule `{}`", name_of(*shelf), rule); }
  std::string reason() const {
    if (!shelf) return "the permission rules cannot be read, and only the user can mend them: " + error;
    if (effect == Permit::ask) return citation() + " asks first";
    return citation() + " forbids it. Do not try to reach the same end another way";
  }
  void describe(Fields& fields) {
    fields.required("effect", effect);
    fields.sparse("rule", rule);
    fields.optional("source", shelf);
    fields.sparse("error", error);
    fields.sparse("callId", call_id);
    fields.sparse("host", host);
  }
};

struct Memory {
  std::string typed;  // Into terminals, since the last Enter.
  int turn = 0;
  std::set<std::string> noted;  // The decisions on hosts that this turn has logged.
};

// A subagent has no rules but those of its tree's root.
RuleBook::Reader reader_of(const Agent& agent) {
  const Agent& root = root_of(agent);
  return {root.session().header().cwd, &root};
}

RuleBook::Reader reader_of(const Agent* agent, const std::string& workspace) {
  return agent ? reader_of(*agent) : RuleBook::Reader{workspace, nullptr};
}

// A relative path that is barred is barred in a child's worktree, and in the folders that it was copied from.
std::set<std::string> workspaces_of(const Agent* agent) {
  std::set<std::string> all;
  for (; agent; agent = delegator_of(*agent)) all.insert(agent->session().header().cwd);
  return all;
}

Action action_of(const ToolCall& call) {
  return Action::of_call(call.name, call.arguments, call.session().header().cwd);
}

Action action_of(const ApprovalRequest& request) {
  const std::string& workspace = request.agent.session().header().cwd;
  if (!request.host.empty())
    return {.workspace = workspace, .destination = Destination::parse_rule(request.host).value_or(Destination())};
  Action action = Action::of_call(request.tool_name, request.arguments, workspace);
  if (!request.wider_mode.empty())
    action.wider_mode = from_json<SandboxMode>(Json(request.wider_mode)).value_or(SandboxMode::danger_full_access);
  return action;
}

class PermissionRules : public Permissions {
 public:
  PermissionRules(Context& ctx, const Launch& launch) : launch_(launch), book_(ctx, launch.home), memories_(ctx) {}

  Task<PreToolDecision> before_call(PreExecute& event, Next<PreToolDecision> next) {
    const std::optional<Ruled> ruled = judge_call(event.call);
    if (!ruled || ruled->effect == Permit::allow) co_return co_await next();
    event.call.session().append(*ruled);
    co_return co_await enforce(*ruled, std::move(next));
  }

  // The rules may have changed while a person was asked, and another listener may have answered in our place.
  Task<std::optional<std::string>> guard(const ToolGuard& event) {
    const ToolCall& call = event.call;
    if (const std::optional<Ruled> ruled = judge_call(call); ruled && ruled->effect == Permit::deny) {
      call.session().append(*ruled);
      co_return ruled->reason();
    }
    if (call.name == "terminal_send") {
      std::string& typed = memories_[call.agent].typed;
      typed += string_of(member(call.arguments, "text"));
      if (member(call.arguments, "submit") != false && !typed.ends_with('\\')) typed.clear();
      if (typed.ends_with('\\') && member(call.arguments, "submit") != false) typed += '\n';
      typed = std::string(text::tail(typed, max_typed_bytes));
    }
    co_return std::nullopt;
  }

  Task<PreToolDecision> before_connection(NetworkConnect& event, Next<PreToolDecision> next) {
    const std::string& workspace = event.workspace.empty() ? launch_.cwd : event.workspace;
    std::optional<Ruled> ruled = judge(event.agent, workspace, [&] {
      return Action{.destination = event.destination, .is_private = event.is_private};
    });
    if (!ruled) {
      PreToolDecision others = co_await next();
      if (event.agent && others.kind != Permit::ask)
        log_once_a_turn(*event.agent, {.effect = others.kind, .host = event.destination.text()});
      co_return others;
    }
    ruled->host = event.destination.text();
    if (event.agent) log_once_a_turn(*event.agent, *ruled);
    co_return co_await enforce(*ruled, std::move(next));
  }

  Result<Advice> advise(const ApprovalRequest& request) override {
    const Action action = action_of(request);
    const bool is_connection = !request.host.empty();
    if (const std::optional<Ruled> ruled = judge(request.agent, [&] { return Action(action); })) {
      if (ruled->effect == Permit::deny) return fail("APPROVAL_DENIED", "{}", ruled->reason());
      if (ruled->effect == Permit::ask) return Advice();  // It would outrank any rule that an answer made.
      // A connection has been judged already, with its port and address.
      if (!is_connection) return Advice{ruled->rule};
    }
    const std::optional<Rule> rule = Rule::allowing(action);
    if (!rule) return Advice();
    Advice advice;
    // Any yes to a host lasts for the session.
    if (!is_connection) advice.offers.push_back({Remember::session, rule->text()});
    advice.offers.push_back({Remember::project, rule->text()});
    return advice;
  }

  Result<> remember(const Agent& agent, const ApprovalOffer& offer) override {
    return book_.add(reader_of(agent), offer.remember == Remember::session ? Shelf::session : Shelf::project,
                     offer.rule);
  }

  bool restricts(const Agent& agent) override {
    const auto entries = book_.entries(reader_of(agent));
    return !entries ||
           std::ranges::any_of(*entries, [](const auto& entry) { return entry.rule->effect != Permit::allow; });
  }

  Result<Screen> screen_for(const ToolCall& call) override {
    const std::vector<RuleBook::Entry> entries = DSH_TRY(book_.entries(reader_of(call.agent)));
    std::vector<PathPattern> patterns;
    for (const auto& [rule, shelf] : entries) {
      if (rule->effect == Permit::allow || !rule->path || rule->command || !rule->is_for_tool(call.name)) continue;
      const bool was_approved = rule->effect == Permit::ask && rule->applies_to(action_of(call));
      if (was_approved) continue;
      for (const std::string& workspace : workspaces_of(&call.agent))
        patterns.push_back(PathPattern::wide(*rule->path, workspace));
    }
    if (patterns.empty()) return Screen();
    // A search gives each file's lines together.
    return Screen([patterns, last = std::string(), hidden = true](const std::string& path) mutable {
      if (std::exchange(last, path) == path) return hidden;
      const Place place = Place::of(path);
      hidden = std::ranges::any_of(patterns, [&](const PathPattern& pattern) { return pattern.may_cover(place); });
      return hidden;
    });
  }

  Result<StringMap<std::vector<std::string>>> list(const std::string& workspace, const Agent* agent) override {
    StringMap<std::vector<std::string>> shelves;
    for (const auto& [rule, shelf] : DSH_TRY(book_.entries(reader_of(agent, workspace))))
      shelves[std::string(name_of(shelf))].push_back(rule->text());
    return shelves;
  }

  Result<std::string> manage(std::string_view line, const std::string& workspace, const Agent* agent) override {
    return book_.manage(reader_of(agent, workspace), line);
  }

 private:
  // The action is worked out only if there are rules, since that resolves paths.
  std::optional<Ruled> judge(const Agent* agent, const std::string& workspace,
                             const std::function<Action()>& make_action) {
    const Result<std::vector<RuleBook::Entry>> entries = book_.entries(reader_of(agent, workspace));
    if (!entries) return Ruled{.error = entries.error().message};
    if (entries->empty()) return {};
    std::vector<Action> views{make_action()};
    for (const std::string& other : workspaces_of(agent)) {
      if (other != views.front().workspace) views.emplace_back(Action(views.front())).workspace = other;
    }
    for (const Permit effect : {Permit::deny, Permit::ask, Permit::allow}) {
      if (effect == Permit::allow) views.resize(1);
      for (const auto& [rule, shelf] : *entries) {
        const auto applies = [&](const Action& action) { return rule->applies_to(action); };
        if (rule->effect == effect && std::ranges::any_of(views, applies)) return Ruled{effect, rule->text(), shelf};
      }
    }
    return {};
  }

  std::optional<Ruled> judge(const Agent& agent, const std::function<Action()>& make_action) {
    return judge(&agent, {}, make_action);
  }

  std::optional<Ruled> judge_call(const ToolCall& call) {
    std::optional<Ruled> ruled = judge(call.agent, [&] {
      Action action = action_of(call);
      if (call.name == "terminal_send") {
        const std::string& typed = memories_[call.agent].typed;
        if (!typed.empty()) action.command = fmt::format("{0}\n{1}{0}", *action.command, typed);
      }
      return action;
    });
    if (ruled) ruled->call_id = call.id;
    return ruled;
  }

  // Another policy's denial stands.
  static Task<PreToolDecision> enforce(Ruled ruled, Next<PreToolDecision> next) {
    if (ruled.effect != Permit::deny) {
      PreToolDecision others = co_await next();
      if (others.kind == Permit::deny) co_return others;
    }
    co_return PreToolDecision{ruled.effect, ruled.effect == Permit::allow ? "" : ruled.reason()};
  }

  void log_once_a_turn(Agent& agent, const Ruled& ruled) {
    Memory& memory = memories_[agent];
    const int turn = agent.session().progress().at.turn;
    if (std::exchange(memory.turn, turn) != turn || memory.noted.size() >= max_noted_hosts) memory.noted.clear();
    if (memory.noted.insert(ruled.host + ruled.rule).second) agent.session().append(ruled);
  }

  const Launch& launch_;
  RuleBook book_;
  PerAgent<Memory> memories_;
};

void apply(Context& ctx, Launch& launch) {
  auto* rules = &ctx.provide<Permissions, PermissionRules>(ctx, launch);
  ctx.on<PreExecute>(std::bind_front(&PermissionRules::before_call, rules), {.prepend = true});
  ctx.on<ToolGuard>(std::bind_front(&PermissionRules::guard, rules));
  ctx.on<NetworkConnect>(std::bind_front(&PermissionRules::before_connection, rules), {.prepend = true});
}

}  // namespace

Plugin permission_rules_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
