// `subagent`, and its kin: each row is one tool that delegates through one provider.
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/jobs/jobs.h"
#include "plugins/subagents/named_agents.h"
#include "plugins/subagents/provider.h"
#include "plugins/subagents/subagents.h"
#include "plugins/tools/tools.h"

namespace dsh {
namespace {

constexpr int default_depth = 3;

struct AgentOptions {
  std::string provider;
  std::string model;
  std::optional<Effort> effort;
  std::optional<int64_t> max_tokens;

  void describe(Fields& fields) {
    fields.sparse("provider", provider, "The route of `model`.");
    fields.sparse("model", model);
    fields.optional("reasoningEffort", effort);
    fields.optional("maxTokens", max_tokens).at_least(1);
  }
};

struct Config {
  std::string provider = "spawn";
  std::string tool_name = "subagent";
  ChildMode mode = ChildMode::one_shot;
  AgentOptions options;
  std::string persona;
  ToolFilter filter;
  Json max_depth = default_depth;

  void describe(Fields& fields) {
    fields.optional("provider", provider);
    fields.optional("toolName", tool_name);
    fields.optional("backgroundMode", mode,
                    "A `continuable` child takes further messages, and runs in the background unless told otherwise.");
    fields.optional("agentOptions", options, "The model, in place of the parent's.");
    fields.sparse("persona", persona, "Further instructions for each child.");
    fields.sparse("toolFilter", filter);
    fields.optional("maxDepth", max_depth, "An agent this deep cannot use the tool. `provider-managed` means 3.");
  }
};

// The arguments beyond these would cost a fork its cached prefix, or mean nothing to another product.
struct Args {
  std::string description;
  std::string prompt;
  std::optional<bool> in_background;
  std::optional<Json> output_schema;
  bool in_worktree = false;
  std::string agent;
  std::string model;
  std::string persona;
  std::optional<std::vector<std::string>> tools;

  void describe(Fields& fields) {
    fields.required("description", description, "A few words.");
    fields.required("prompt", prompt);
    fields.optional("run_in_background", in_background);
    fields.optional("output_schema", output_schema, "JSON Schema for its answer.");
    fields.sparse("worktree", in_worktree, "Work in a git copy, and return a diff.");
  }
};

struct FreshArgs : Args {
  void describe(Fields& fields) {
    Args::describe(fields);
    fields.sparse("agent", agent, "A named agent, if you were given a list.");
    fields.sparse("model", model);
    fields.sparse("persona", persona);
    fields.optional("tools", tools, "Only these of yours.");
  }
};

enum class Kind : uint8_t { foreground, background, continuable };
constexpr auto names_of(Kind /*tag*/) {
  return std::to_array<std::string_view>({"foreground", "background", "continuable"});
}

struct Delegated {
  Kind kind = Kind::foreground;
  std::string subagent_id;
  std::string job_id;
  std::string run_id;
  std::vector<ResultBlock> output;
  std::optional<Json> structured;

  void describe(Fields& fields) {
    fields.required("kind", kind);
    fields.sparse("subagentId", subagent_id, "If it can be continued.");
    fields.sparse("jobId", job_id);
    fields.sparse("runId", run_id, "The child's session.");
    fields.sparse("output", output);
    fields.optional("structured", structured, "The value that matches `output_schema`.");
  }
};

std::string render(const Delegated& value) {
  if (value.kind == Kind::continuable)
    return fmt::format("Started {}. Its result will wake you, so do other work or end your turn.", value.subagent_id);
  if (value.kind == Kind::background) return fmt::format("Started job {}. job_output gives its result.", value.job_id);
  return text_of(value.output) + (value.subagent_id.empty() ? "" : fmt::format("\n\n[from {}]", value.subagent_id));
}

class Delegator {
 public:
  Delegator(Context& ctx, const Config& config, Subagents& subagents, Tools& tools)
      : ctx_(ctx), config_(config), subagents_(subagents), tools_(tools) {}

  // The tool's words and arguments depend on its provider, which may load later.
  Result<> offer(const SubagentProvider& provider) {
    offered_.undo();
    const std::string_view timing = config_.mode == ChildMode::continuable
                                        ? "Runs in the background unless run_in_background is false."
                                        : "Waits for it unless run_in_background is true.";
    if (provider.forks)
      return add<Args>(fmt::format("As subagent, but it knows this conversation up to your current turn. {}", timing));
    if (provider.open) {
      return add<Args>(fmt::format("Give a self-contained task to {}, another coding agent, in this workspace. {}",
                                   provider.product, timing));
    }
    return add<FreshArgs>(fmt::format(
        "Give a self-contained task to a new agent, to work in parallel or keep your context small. It sees only your "
        "prompt, and you only its answer. {}",
        timing));
  }

  bool has_offered() const { return has_offered_; }

 private:
  template <class Arguments>
  Result<> add(const std::string& description) {
    has_offered_ = true;
    offered_ = DSH_TRY(tools_.add(ctx_, Tool<Arguments, Delegated>{.name = config_.tool_name,
                                                                   .description = description,
                                                                   .concurrency = Concurrency::parallel,
                                                                   .run = std::bind_front(&Delegator::run, this),
                                                                   .render = render}));
    return {};
  }

  Task<NamedAgent> find_named(const std::string& name, const ToolCall& call) const {
    const auto* named = ctx_.find<NamedAgents>();
    std::vector<std::string> names;
    for (auto& [known, agent] : named ? co_await named->list(call.agent, call.stop) : StringMap<NamedAgent>()) {
      if (known == name) co_return std::move(agent);
      names.push_back(known);
    }
    co_return fail("INVALID_ARGS", "there is no agent \"{}\"; {}", text::one_line(name, 100),
                   names.empty() ? "leave `agent` out" : "the agents are: " + text::join(names, ", "));
  }

  Task<ChildSpec> spec_of(const Args& args, const ToolCall& call) const {
    const NamedAgent named = args.agent.empty() ? NamedAgent() : co_await find_named(args.agent, call);
    const AgentOptions& options = config_.options;
    ChildSpec spec{.provider = config_.provider,
                   .label = args.description,
                   .prompt = args.prompt,
                   .call_id = call.id,
                   .mode = config_.mode,
                   .model = options.provider.empty() ? options.model : options.provider + '/' + options.model,
                   .effort = options.effort,
                   .max_tokens = options.max_tokens,
                   .filters = {config_.filter, named.tools, {args.tools}},
                   .output_schema = args.output_schema,
                   .in_worktree = args.in_worktree || named.in_worktree,
                   .max_depth = from_json<int>(config_.max_depth).value_or(default_depth)};
    for (const std::string* model : {&named.model, &args.model}) {
      if (!model->empty()) spec.model = *model;
    }
    for (const std::string* persona : {&config_.persona, &named.persona, &args.persona}) {
      if (!persona->empty()) spec.persona += (spec.persona.empty() ? "" : "\n\n") + *persona;
    }
    for (const std::string& name : args.tools.value_or(std::vector<std::string>())) {
      if (!tools_.visible(call.agent.scope()).contains(name))
        co_return fail("INVALID_ARGS", "tools: you have no tool \"{}\" to give", text::one_line(name, 100));
    }
    co_return spec;
  }

  Task<Delegated> start_job(Agent& parent, ChildSpec spec) const {
    auto* jobs = ctx_.find<Jobs>();
    if (!jobs) co_return fail("MISSING_SERVICE", "a subagent in the background needs the row jobs");
    JobSpec job{.provider = &ctx_, .kind = "subagent", .label = text::one_line(spec.label, 200)};
    job.run = [this, &parent, spec = std::move(spec)](JobLink link) -> Task<JobEnding> {
      const ChildResult result = co_await subagents_.run(parent, spec, link.stop);
      link.print(result.render());
      co_return {result.record.status != ChildStatus::completed};
    };
    co_return {.kind = Kind::background, .job_id = (co_await jobs->start(parent, std::move(job))).id};
  }

  Task<Delegated> run(const Args& args, ToolCall& call) const {
    ChildSpec spec = co_await spec_of(args, call);
    const bool continuable = spec.mode == ChildMode::continuable;
    if (args.in_background.value_or(continuable)) {
      if (!continuable) co_return co_await start_job(call.agent, std::move(spec));
      co_return {Kind::continuable, (co_await subagents_.start(call.agent, std::move(spec), call.stop)).id};
    }
    const ChildResult result = co_await subagents_.run(call.agent, std::move(spec), call.stop);
    co_await result.check();
    co_return {.subagent_id = continuable ? result.record.id : "",
               .run_id = result.record.id,
               .output = {TextBlock{result.render()}},
               .structured = result.output};
  }

  Context& ctx_;
  const Config& config_;
  Subagents& subagents_;
  Tools& tools_;
  Effect offered_;
  bool has_offered_ = false;
};

Result<> apply(Context& ctx, const Config& config, Subagents& subagents, Tools& tools) {
  if (config.max_depth != "provider-managed" && from_json<int>(config.max_depth).value_or(-1) < 0)
    return fail("INVALID_CONFIG", "maxDepth: give a whole number from 0, or provider-managed");
  if (!config.options.provider.empty() && config.options.model.empty())
    return fail("INVALID_CONFIG", "agentOptions: a provider needs a model");
  auto& delegator = ctx.own<Delegator>(ctx, config, subagents, tools);
  subagents.watch_provider(ctx, config.provider, [&](const SubagentProvider& provider) {
    if (const Result<> offered = delegator.offer(provider); !offered) ctx.notice(offered.error().message);
  });
  // Until then, a call says which provider is missing.
  return delegator.has_offered() ? Result<>() : delegator.offer({});
}

}  // namespace

Plugin tool_subagent_plugin() {
  return define_plugin<apply>({.optional = true, .finds = {Jobs::key, NamedAgents::key}});
}

}  // namespace dsh
