#include "plugins/subagents/starter.h"

#include "base/embedded.h"
#include "base/os/limits.h"
#include "base/os/system.h"
#include "base/text.h"
#include "plugins/agent/lineage.h"
#include "plugins/permissions/permissions.h"
#include "plugins/session/lifecycle.h"
#include "plugins/subagents/worktree.h"
#include "plugins/title/title.h"

namespace dsh::subagents {
namespace {

constexpr size_t max_label_bytes = 80;
constexpr size_t wanted_open_files = 1 << 16;

std::string briefing(const logged::ChildSetup& setup, const SessionHeader& header) {
  std::string text(text::trim(embedded_file("config/prompts/subagent.md").value_or("")));
  if (setup.worktree)
    text += fmt::format(" Your workspace is {}, a copy of that agent's. Change only that.", header.cwd);
  if (header.seed_length) text += " The conversation so far was that agent's.";
  if (header.seed_length && !setup.persona.empty()) text += "\n\n" + setup.persona;
  return text;
}

}  // namespace

void Starter::listen() {
  services_.ctx.on<SessionCreating>([this](const SessionCreating& event) {
    if (const auto wanted = headers_.find(event.header.id); wanted != headers_.end()) event.header = wanted->second;
  });
}

Task<> Starter::check(Agent& parent, const ChildSpec& spec, const SubagentProvider& provider, Stop stop) {
  if (text::trim(spec.prompt).empty()) co_await fail("INVALID_ARGS", "the prompt is empty");
  if (parent.session().header().delegation_depth >= spec.max_depth)
    co_await fail("SUBAGENT_DEPTH", "subagents go only {} deep; do this task yourself", spec.max_depth);
  if (const int most = services_.config.max_open; std::cmp_greater_equal(open_.open_below(root_of(parent)), most))
    co_await fail("SUBAGENT_LIMIT", "{} subagents are at work, which is the limit; wait for some", most);
  if (!provider.open) co_return;
  const auto is_filtered = [](const Session& session) {
    const auto* roster = session.find_view<Roster>();
    return roster && roster->setup && !roster->setup->filters.empty();
  };
  if (!spec.filters.empty() || any_in_lineage(services_.ctx, parent.session(), is_filtered))
    co_await fail("SUBAGENT_UNSUPPORTED", "{} has tools of its own, which no filter can limit", provider.product);
  if (auto* permissions = services_.ctx.find<Permissions>(); permissions && permissions->restricts(parent)) {
    co_await require_approval(
        services_.ctx,
        {parent, "subagent_" + spec.provider, spec.call_id, JsonObject{{"prompt", spec.prompt}},
         fmt::format("{} is held to your deny and ask rules only where it asks first", provider.product), stop});
  }
}

Result<CallConfig> Starter::model_for(const Agent& parent, const ChildSpec& spec,
                                      const SubagentProvider& provider) const {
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

Sessions::Opened Starter::create_session(SessionHeader header, const std::optional<Seed>& seed) {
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

Task<std::shared_ptr<Child>> Starter::start(Agent& parent, ChildSpec spec, Audience audience, Stop stop) {
  const Context::Hold hold(services_.ctx);
  const Context::Hold parent_alive(parent.context());
  SessionHeader header{.id = fmt::format("{}{}", id_prefix, os::random_uuid()),
                       .created_at = os::now_ms(),
                       .cwd = parent.session().header().cwd,
                       .parent_session = parent.id(),
                       .delegation_depth = parent.session().header().delegation_depth + 1,
                       .origin = std::string(subagent_origin),
                       .agent_preset = parent.session().header().agent_preset};
  const auto provider = providers_.find(parent.scope(), spec.provider);
  if (!provider) co_return no_such_provider(spec.provider);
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
  const Subagents::Pin pinned = open_.adopt(parent, record, setup, std::move(session));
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

}  // namespace dsh::subagents
