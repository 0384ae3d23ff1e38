// `subagent`: the seam's operations, on children whether they are open or only stored.
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/agent/lineage.h"
#include "plugins/permissions/permissions.h"
#include "plugins/session/lifecycle.h"
#include "plugins/stats/prices.h"
#include "plugins/subagents/starter.h"
#include "plugins/subprocess/subprocess.h"

namespace dsh::subagents {
namespace {

constexpr size_t max_waiting_messages = 1000;

Failed no_such_child(std::string_view id) {
  return fail("SUBAGENT_NOT_FOUND", "you have no subagent \"{}\"; list_agents shows those that you have",
              text::one_line(id, 100));
}

Result<> check_room(const Agent& reader) {
  if (reader.session().inbox().next_step.size() < max_waiting_messages) return {};
  return fail("QUEUE_FULL", "{} messages already wait for that agent", max_waiting_messages);
}

class Trees : public Subagents, public SubagentProviders {
 public:
  Trees(Context& ctx, const Config& config, Sessions& sessions, Agents& agents, Llm& llm, Tools& tools,
        SystemPrompt& prompt, SandboxPolicy& policies)
      : ctx_(ctx),
        sessions_(sessions),
        services_{ctx, config, *this, agents, tools, prompt, policies},
        open_(services_, sessions, providers_),
        starter_(services_, sessions, llm, providers_, open_) {}

  Result<> add(Context& ctx, std::string name, SubagentProvider provider) override {
    DSH_TRY(providers_.add(ctx, name, provider));
    ctx.defer_async([this, name] { return open_.close_all(name); });
    for (const auto& [wanted, use] : watchers_) {
      if (wanted == name) use(provider);
    }
    return {};
  }

  void watch_provider(Context& ctx, std::string name, std::function<void(const SubagentProvider&)> use) override {
    if (const auto found = providers_.find(ctx.scope(), name)) use(found->value);
    ctx.defer([this, place = watchers_.emplace(watchers_.end(), std::move(name), std::move(use))] {
      watchers_.erase(place);
    });
  }

  Task<ChildResult> run(Agent& parent, ChildSpec spec, Stop stop) override {
    const std::shared_ptr<Child> child = co_await starter_.start(parent, std::move(spec), Audience::caller, stop);
    const OnStop on_stop(stop, [&] { child->cancel(); });
    co_return co_await child->result();
  }

  Task<ChildRecord> start(Agent& parent, ChildSpec spec, Stop stop) override {
    co_return (co_await starter_.start(parent, std::move(spec), Audience::parent, std::move(stop)))->record();
  }

  Task<> send(Agent& parent, std::string child_id, Message message, Stop stop) override {
    const Pin pinned = co_await open(parent, child_id);
    Child* child = open_.find(child_id);
    if (!child || stop.stop_requested()) co_await aborted();
    if (child->record().mode != ChildMode::continuable && !child->is_busy())
      co_await fail("SUBAGENT_NOT_CONTINUABLE", "{} was started for one task; start another", child_id);
    co_await check_room(child->agent());
    child->assign(std::move(message), Audience::parent);
  }

  Result<std::string> report(Agent& agent, std::string_view text) override {
    const Child* child = open_.find(agent.id());
    if (!child) return fail("SUBAGENT_NOT_FOUND", "you work for no other agent");
    DSH_TRY(check_room(child->parent()));
    Message letter =
        child->letter("subagent-report", fmt::format("\"{}\" reports:\n\n{}", child->record().label, text));
    std::string id = letter.id;
    child->will_wake_parent() ? child->parent().steer(std::move(letter)) : child->parent().inject(std::move(letter));
    return id;
  }

  Task<bool> interrupt(Agent& caller, std::string id) override {
    Child* child = open_.find(id);
    const auto is_caller = [&](const Session& session) { return &session == &caller.session(); };
    if (child && any_in_lineage(ctx_, child->parent().session(), is_caller)) {
      const bool was_busy = child->is_busy();
      // One further down must wake its own parent, which waits for it.
      &child->parent() == &caller ? child->cancel() : child->agent().cancel({"parent"});
      co_return was_busy;
    }
    if (std::ranges::count(co_await list(caller.id(), true), id, &ChildRecord::id) == 0) co_return no_such_child(id);
    co_return false;
  }

  size_t expected_by(const Agent& parent) const override { return open_.expected_by(parent); }

  Task<std::vector<ChildRecord>> list(std::string session_id, bool descendants) override {
    std::vector<ChildRecord> found;
    for (ChildRecord& record : co_await children_of(session_id)) {
      const ChildRecord* live = open_.record_of(record.id);
      // The count of its children is logged at the end of a task, which a crash prevents.
      const bool may_have_children = live || record.children > 0 || record.status != ChildStatus::completed;
      if (live) {
        record = *live;
      } else if (record.status == ChildStatus::running) {
        record.status = ChildStatus::interrupted;
      }
      found.push_back(record);
      if (!descendants || !may_have_children) continue;
      const size_t place = found.size() - 1;
      auto below = (co_await attempt(list(record.id, true))).value_or(std::vector<ChildRecord>());
      found[place].children = std::ranges::count(below, record.id, &ChildRecord::parent_id);
      std::ranges::move(below, std::back_inserter(found));
    }
    co_return found;
  }

  Pin pin(std::string_view id) override {
    Child* child = open_.find(id);
    return child ? child->pin() : nullptr;
  }

  Task<Pin> open(Agent& parent, std::string child_id) override {
    const Context::Hold hold(ctx_);
    const Context::Hold parent_alive(parent.context());
    if (!(co_await parent.session().view<Roster>())->find(parent.id(), child_id)) co_return no_such_child(child_id);
    co_return co_await open_.reopen(parent, std::move(child_id));
  }

  Task<std::optional<std::string>> parent_of(std::string id) override {
    if (!id.starts_with(id_prefix)) co_return std::nullopt;
    if (const ChildRecord* live = open_.record_of(id)) co_return live->parent_id;
    const auto log = co_await attempt(sessions_.open(id, Access::read));
    if (!log || !is_subagent((*log)->header())) co_return std::nullopt;
    const std::string parent_id = (*log)->header().parent_session;
    const auto known = (co_await attempt(children_of(parent_id))).value_or(std::vector<ChildRecord>());
    co_return std::ranges::count(known, id, &ChildRecord::id) > 0 ? std::optional(parent_id) : std::nullopt;
  }

  void listen() {
    ctx_.on<SessionDeleting>(std::bind_front(&Trees::delete_tree, this));
    ctx_.on<AgentCreated>([](const AgentCreated& created) { note_casualties(created.agent); });
    open_.listen();
    starter_.listen();
    ctx_.defer_async([this] { return open_.close_all({}); });
  }

 private:
  Task<std::vector<ChildRecord>> children_of(std::string id) {
    const Agent* agent = services_.agents.find(id);
    if (const auto* roster = agent ? agent->session().find_view<Roster>() : nullptr) co_return roster->children_of(id);
    co_return (co_await sessions_.inspect<Roster>(id)).children_of(id);
  }

  // Children that the log of a session that has just opened shows at work were ended by a crash.
  static void note_casualties(Agent& agent) {
    const auto* roster = agent.session().find_view<Roster>();
    std::string lines;
    for (ChildRecord& record : roster ? roster->children_of(agent.id()) : std::vector<ChildRecord>()) {
      if (record.status != ChildStatus::running) continue;
      record.status = ChildStatus::interrupted;
      lines += fmt::format("\n- {} \"{}\", {}", record.id, record.label, name_of(record.mode));
      agent.session().append(logged::ChildState{record});
    }
    if (lines.empty()) return;
    agent.inject(Message::from_plugin("subagent", "notice",
                                      "These subagents were interrupted when the harness ended. A continuable one "
                                      "keeps all that it had done, and goes on when you send it a message." +
                                          lines));
  }

  Task<Nothing> delete_tree(SessionDeleting& event, Next<Nothing> next) {
    const auto children = (co_await attempt(children_of(event.id))).value_or(std::vector<ChildRecord>());
    co_await next();
    for (const ChildRecord& child : children) {
      const Result<> removed = co_await attempt(sessions_.remove(child.id));
      if (!removed && removed.error().code != "SESSION_NOT_FOUND") ctx_.notice(removed.error().message);
    }
    co_return {};
  }

  Context& ctx_;
  Sessions& sessions_;
  Services services_;
  Registry<SubagentProvider> providers_{"subagent provider"};
  std::list<std::pair<std::string, std::function<void(const SubagentProvider&)>>> watchers_;
  OpenChildren open_;
  Starter starter_;
};

void apply(Context& ctx, const Config& config, Sessions& sessions, Agents& agents, Llm& llm, Tools& tools,
           SystemPrompt& prompt, SandboxPolicy& policies) {
  sessions.project<Roster>(ctx);
  auto& trees = ctx.provide<Subagents, Trees>(ctx, config, sessions, agents, llm, tools, prompt, policies);
  ctx.publish(SubagentProviders::key, static_cast<SubagentProviders*>(&trees));
  trees.listen();
}

}  // namespace
}  // namespace dsh::subagents

namespace dsh {

Plugin subagent_plugin() {
  return define_plugin<subagents::apply>(
      {.optional = true, .finds = {Approval::key, Permissions::key, Prices::key, Subprocess::key, UserQuestions::key}});
}

}  // namespace dsh
