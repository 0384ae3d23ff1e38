// `subagent`: makes children, finds them again, and keeps each tree together.
#include <set>

#include "base/embedded.h"
#include "base/os/limits.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/agent/expects.h"
#include "plugins/agent/lineage.h"
#include "plugins/llm/llm.h"
#include "plugins/permissions/permissions.h"
#include "plugins/session/lifecycle.h"
#include "plugins/stats/prices.h"
#include "plugins/subagents/child.h"
#include "plugins/subagents/seed.h"
#include "plugins/subagents/worktree.h"
#include "plugins/subprocess/subprocess.h"
#include "plugins/title/title.h"

namespace dsh::subagents {
namespace {

constexpr std::string_view id_prefix = "subagent-";
constexpr size_t max_label_bytes = 80;
constexpr size_t max_waiting_messages = 1000;
constexpr size_t wanted_open_files = 1 << 16;

Failed no_such_child(std::string_view id) {
  return fail("SUBAGENT_NOT_FOUND", "you have no subagent \"{}\"; list_agents shows those that you have",
              text::one_line(id, 100));
}

Result<> check_room(const Agent& reader) {
  if (reader.session().inbox().next_step.size() < max_waiting_messages) return {};
  return fail("QUEUE_FULL", "{} messages already wait for that agent", max_waiting_messages);
}

std::string briefing(const logged::ChildSetup& setup, const SessionHeader& header) {
  std::string text(text::trim(embedded_file("config/prompts/subagent.md").value_or("")));
  if (setup.worktree)
    text += fmt::format(" Your workspace is {}, a copy of that agent's. Change only that.", header.cwd);
  if (header.seed_length) text += " The conversation so far was that agent's.";
  if (header.seed_length && !setup.persona.empty()) text += "\n\n" + setup.persona;
  return text;
}

class Trees : public Subagents, public SubagentProviders {
 public:
  Trees(Context& ctx, const Config& config, Sessions& sessions, Agents& agents, Llm& llm, Tools& tools,
        SystemPrompt& prompt, SandboxPolicy& policies)
      : ctx_(ctx), sessions_(sessions), llm_(llm), services_{ctx, config, *this, agents, tools, prompt, policies} {}

  Result<> add(Context& ctx, std::string name, SubagentProvider provider) override {
    DSH_TRY(providers_.add(ctx, name, provider));
    ctx.defer_async([this, name] { return close_all(name); });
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
    const std::shared_ptr<Child> child = co_await launch(parent, std::move(spec), Audience::caller, stop);
    const OnStop on_stop(stop, [&] { child->cancel(); });
    co_return co_await child->result();
  }

  Task<ChildRecord> start(Agent& parent, ChildSpec spec, Stop stop) override {
    co_return (co_await launch(parent, std::move(spec), Audience::parent, std::move(stop)))->record();
  }

  Task<> send(Agent& parent, std::string child_id, Message message, Stop stop) override {
    const Pin pinned = co_await open(parent, child_id);
    Child* child = find(child_id);
    if (!child || stop.stop_requested()) co_await aborted();
    if (child->record().mode != ChildMode::continuable && !child->is_busy())
      co_await fail("SUBAGENT_NOT_CONTINUABLE", "{} was started for one task; start another", child_id);
    co_await check_room(child->agent());
    child->assign(std::move(message), Audience::parent);
  }

  Result<std::string> report(Agent& agent, std::string_view text) override {
    const Child* child = find(agent.id());
    if (!child) return fail("SUBAGENT_NOT_FOUND", "you work for no other agent");
    DSH_TRY(check_room(child->parent()));
    Message letter =
        child->letter("subagent-report", fmt::format("\"{}\" reports:\n\n{}", child->record().label, text));
    std::string id = letter.id;
    child->will_wake_parent() ? child->parent().steer(std::move(letter)) : child->parent().inject(std::move(letter));
    return id;
  }

  Task<bool> interrupt(Agent& caller, std::string id) override {
    Child* child = find(id);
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

  size_t expected_by(const Agent& parent) const override {
    const auto family = families_.find(&parent);
    if (family == families_.end()) return 0;
    return static_cast<size_t>(std::ranges::count_if(family->second, &Child::will_wake_parent));
  }

  Task<std::vector<ChildRecord>> list(std::string session_id, bool descendants) override {
    std::vector<ChildRecord> found;
    for (ChildRecord& record : co_await children_of(session_id)) {
      const auto live = open_.find(record.id);
      // The count of its children is logged at the end of a task, which a crash prevents.
      const bool may_have_children =
          live != open_.end() || record.children > 0 || record.status != ChildStatus::completed;
      if (live != open_.end()) {
        record = live->second->record();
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
    Child* child = find(id);
    return child ? child->pin() : nullptr;
  }

  Task<Pin> open(Agent& parent, std::string child_id) override {
    const Context::Hold hold(ctx_);
    const Context::Hold parent_alive(parent.context());
    if (!(co_await parent.session().view<Roster>())->find(parent.id(), child_id)) co_return no_such_child(child_id);
    const auto is_steady = [&] {
      return !opening_.contains(child_id) && (!open_.contains(child_id) || find(child_id));
    };
    co_await changed_.until(is_steady, parent.context().stop());
    if (Pin pinned = pin(child_id)) co_return pinned;
    opening_.insert(child_id);
    const Finally opened([&] {
      opening_.erase(child_id);
      changed_.notify();
    });
    const ChildRecord record = *parent.session().find_view<Roster>()->find(parent.id(), child_id);
    std::unique_ptr<Session> session = co_await sessions_.resume(child_id);
    const std::optional<logged::ChildSetup> setup = session->find_view<Roster>()->setup;
    if (!setup) co_await session->close();
    if (!setup) co_return fail("DAMAGED", "the log of {} does not say how it was set up", child_id);
    co_return adopt(parent, record, *setup, std::move(session));
  }

  Task<std::optional<std::string>> parent_of(std::string id) override {
    if (!id.starts_with(id_prefix)) co_return std::nullopt;
    if (const auto live = open_.find(id); live != open_.end()) co_return live->second->record().parent_id;
    const auto log = co_await attempt(sessions_.open(id, Access::read));
    if (!log || !is_subagent((*log)->header())) co_return std::nullopt;
    const std::string parent_id = (*log)->header().parent_session;
    const auto known = (co_await attempt(children_of(parent_id))).value_or(std::vector<ChildRecord>());
    co_return std::ranges::count(known, id, &ChildRecord::id) > 0 ? std::optional(parent_id) : std::nullopt;
  }

  void listen() {
    ctx_.on<SessionCreating>([this](const SessionCreating& event) {
      if (const auto wanted = headers_.find(event.header.id); wanted != headers_.end()) event.header = wanted->second;
    });
    ctx_.on<SessionDeleting>(std::bind_front(&Trees::delete_tree, this));
    ctx_.on<AgentCreated>([](const AgentCreated& created) { note_casualties(created.agent); });
    ctx_.on<AgentInterrupted>([this](const AgentInterrupted& event) {
      for (const auto& child : family_of(event.agent)) child->cancel();
    });
    ctx_.on<SubagentEnded>([this](const SubagentEnded& ended) {
      if (Child* parent = find(ended.parent.id())) parent->look_again();
    });
    ctx_.on<SandboxNarrowed>(std::bind_front(&Trees::narrow_children, this));
    ctx_.on<AgentExpects>([this](const AgentExpects& event) {
      const size_t count = expected_by(event.agent);
      return ready(count == 0 ? std::nullopt
                              : std::optional(fmt::format("{} subagent{}", count, count > 1 ? "s" : "")));
    });
  }

  // Of one provider, or of all.
  Task<> close_all(std::optional<std::string> provider) {
    const auto is_affected = [&](const auto& open) { return !provider || open.second->record().provider == provider; };
    TaskScope closing([this](const Error& error) { ctx_.notice(error.message); });
    for (const auto& open : StringMap<std::shared_ptr<Child>>(open_)) {
      if (is_affected(open)) closing.spawn(services_.agents.dispose(open.first));
    }
    co_await closing.join();
    co_await changed_.until([&] { return std::ranges::none_of(open_, is_affected); });
  }

 private:
  Child* find(std::string_view id) const {
    const auto found = open_.find(id);
    return found == open_.end() || found->second->is_closing() ? nullptr : found->second.get();
  }

  std::vector<std::shared_ptr<Child>> family_of(const Agent& parent) const {
    const auto family = families_.find(&parent);
    return family == families_.end() ? std::vector<std::shared_ptr<Child>>() : family->second;
  }

  size_t open_below(const Agent& agent) const {
    const auto family = families_.find(&agent);
    if (family == families_.end()) return 0;
    size_t count = family->second.size();
    for (const auto& child : family->second) count += open_below(child->agent());
    return count;
  }

  Task<std::vector<ChildRecord>> children_of(std::string id) {
    const Agent* agent = services_.agents.find(id);
    if (const auto* roster = agent ? agent->session().find_view<Roster>() : nullptr) co_return roster->children_of(id);
    co_return (co_await sessions_.inspect<Roster>(id)).children_of(id);
  }

  Task<> check(Agent& parent, const ChildSpec& spec, const SubagentProvider& provider, Stop stop) {
    if (text::trim(spec.prompt).empty()) co_await fail("INVALID_ARGS", "the prompt is empty");
    if (parent.session().header().delegation_depth >= spec.max_depth)
      co_await fail("SUBAGENT_DEPTH", "subagents go only {} deep; do this task yourself", spec.max_depth);
    if (const int most = services_.config.max_open; std::cmp_greater_equal(open_below(root_of(parent)), most))
      co_await fail("SUBAGENT_LIMIT", "{} subagents are at work, which is the limit; wait for some", most);
    if (!provider.open) co_return;
    const auto is_filtered = [](const Session& session) {
      const auto* roster = session.find_view<Roster>();
      return roster && roster->setup && !roster->setup->filters.empty();
    };
    if (!spec.filters.empty() || any_in_lineage(ctx_, parent.session(), is_filtered))
      co_await fail("SUBAGENT_UNSUPPORTED", "{} has tools of its own, which no filter can limit", provider.product);
    if (auto* permissions = ctx_.find<Permissions>(); permissions && permissions->restricts(parent)) {
      co_await require_approval(
          ctx_,
          {parent, "subagent_" + spec.provider, spec.call_id, JsonObject{{"prompt", spec.prompt}},
           fmt::format("{} is held to your deny and ask rules only where it asks first", provider.product), stop});
    }
  }

  Result<CallConfig> model_for(const Agent& parent, const ChildSpec& spec, const SubagentProvider& provider) const {
    if (provider.open) return CallConfig{spec.provider, spec.model};
    CallConfig model = parent.model();
    if (!spec.model.empty()) {
      DSH_TRY(llm_.check_model_name(parent.scope(), spec.model));
      model = llm_.with_model(parent.scope(), std::move(model), spec.model);
    }
    if (spec.effort) model.reasoning_effort = spec.effort;
    if (spec.max_tokens) model.max_tokens = spec.max_tokens;
    return model;
  }

  Sessions::Opened create_session(SessionHeader header, const std::optional<Seed>& seed) {
    if (seed) header.seed_length = seed->length();
    const Turnstile::Pass pass = seed ? co_await services_.storing_history->enter() : nullptr;
    headers_[header.id] = header;
    const Finally created([&] { headers_.erase(header.id); });
    std::unique_ptr<Session> session = co_await sessions_.create(header.cwd, header.agent_preset, header.id);
    if (!seed) co_return session;
    seed->plant(*session);
    std::ignore = co_await attempt(session->flush(Durability::written));  // Its first step reports a failure.
    co_return session;
  }

  Task<std::shared_ptr<Child>> launch(Agent& parent, ChildSpec spec, Audience audience, Stop stop) {
    const Context::Hold hold(ctx_);
    const Context::Hold parent_alive(parent.context());
    SessionHeader header{.id = fmt::format("{}{}", id_prefix, os::random_uuid()),
                         .created_at = os::now_ms(),
                         .cwd = parent.session().header().cwd,
                         .parent_session = parent.id(),
                         .delegation_depth = parent.session().header().delegation_depth + 1,
                         .origin = std::string(subagent_origin),
                         .agent_preset = parent.session().header().agent_preset};
    const auto provider = providers_.find(parent.scope(), spec.provider);
    if (!provider) co_return missing(spec.provider);
    std::erase_if(spec.filters, std::mem_fn(&ToolFilter::is_open));
    co_await check(parent, spec, provider->value, stop);
    if (!std::exchange(has_raised_limits_, true)) os::allow_open_files(wanted_open_files);

    logged::ChildSetup setup{co_await model_for(parent, spec, provider->value), spec.persona, spec.filters};
    std::optional<JsonSchema> schema;
    if (spec.output_schema) schema = co_await JsonSchema::compile(std::move(*spec.output_schema), stop);
    if (spec.in_worktree) {
      NewWorktree made = co_await create_worktree(parent, header.id, stop);
      setup.worktree = std::move(made.worktree);
      header.cwd = std::move(made.cwd);
    }
    const Seq turn_start = (co_await parent.session().view<Roster>())->turn_start;
    const std::optional<Seed> seed = provider->value.forks ? seeds_.of(parent.session(), turn_start) : std::nullopt;
    std::unique_ptr<Session> session = co_await create_session(header, seed);

    std::string label = text::one_line(text::trim(spec.label).empty() ? spec.prompt : spec.label, max_label_bytes);
    session->append(setup);
    session->append(logged::Title{.title = label, .source = {.kind = "provider", .provider = "subagent"}});
    const ChildRecord record{header.id,     parent.id(),       spec.call_id, std::move(label),
                             spec.provider, setup.model.model, spec.mode,    header.delegation_depth};
    const Pin pinned = adopt(parent, record, setup, std::move(session));
    const std::shared_ptr<Child> child = open_.at(header.id);
    Agent& agent = child->agent();
    if (!provider->value.open)
      agent.inject(Message::from_plugin("subagent", "instructions", briefing(setup, agent.session().header())));
    child->assign(from_coordinator(std::move(spec.prompt)), audience, std::move(schema));
    if (stop.stop_requested()) child->cancel();
    // So that a crash cannot leave a child that its parent does not know.
    std::ignore = co_await attempt(parent.session().flush(Durability::written));
    co_return child;
  }

  static Failed missing(std::string_view provider) {
    return fail("UNKNOWN_PROVIDER", "no active plugin provides subagents of the kind \"{}\"; enable its row", provider);
  }

  Pin adopt(Agent& parent, const ChildRecord& record, const logged::ChildSetup& setup,
            std::unique_ptr<Session> session) {
    // Without its provider, a child can still be read.
    const SubagentProvider absent{
        .open = [name = record.provider](ChildLink&, const Stop&) -> Task<std::unique_ptr<OutsideAgent>> {
          co_return missing(name);
        }};
    const auto provider = providers_.find(parent.scope(), record.provider);
    const auto child = open_[record.id] = std::make_shared<Child>(services_, parent, record, setup);
    Pin pinned = child->open(std::move(session), provider ? provider->value : absent, [this, gone = child.get()] {
      const auto family = families_.find(&gone->parent());
      std::erase_if(family->second, [&](const auto& member) { return member.get() == gone; });
      if (family->second.empty()) families_.erase(family);
      open_.erase(gone->record().id);
      changed_.notify();
    });
    families_[&parent].push_back(child);
    return pinned;
  }

  Task<> narrow_children(const SandboxNarrowed& event) {
    std::optional<Error> failure;
    TaskScope narrowing([&](const Error& error) { failure = error; });
    for (const auto& child : family_of(event.agent)) {
      if (child->is_closing()) continue;
      narrowing.spawn([&agent = child->agent()] -> Task<> {
        const Context::Hold alive(agent.context());
        co_await parallel(agent.scope(), SandboxNarrowed{{}, agent});
      });
    }
    co_await narrowing.join();
    if (failure) co_await Failed(*failure);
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
  Llm& llm_;
  Services services_;
  Registry<SubagentProvider> providers_{"subagent provider"};
  std::list<std::pair<std::string, std::function<void(const SubagentProvider&)>>> watchers_;
  StringMap<std::shared_ptr<Child>> open_;
  std::unordered_map<const Agent*, std::vector<std::shared_ptr<Child>>> families_;
  std::set<std::string> opening_;
  StringMap<SessionHeader> headers_;  // Of the sessions that are being made.
  Seeds seeds_;
  Condition changed_;
  bool has_raised_limits_ = false;
};

void apply(Context& ctx, const Config& config, Sessions& sessions, Agents& agents, Llm& llm, Tools& tools,
           SystemPrompt& prompt, SandboxPolicy& policies) {
  sessions.project<Roster>(ctx);
  auto& trees = ctx.provide<Subagents, Trees>(ctx, config, sessions, agents, llm, tools, prompt, policies);
  ctx.publish(SubagentProviders::key, static_cast<SubagentProviders*>(&trees));
  trees.listen();
  ctx.defer_async([&trees] { return trees.close_all({}); });
}

}  // namespace
}  // namespace dsh::subagents

namespace dsh {

Plugin subagent_plugin() {
  return define_plugin<subagents::apply>(
      {.optional = true, .finds = {Approval::key, Permissions::key, Prices::key, Subprocess::key, UserQuestions::key}});
}

}  // namespace dsh
