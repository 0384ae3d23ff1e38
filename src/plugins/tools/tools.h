// The `tools` service: the registry, and the way from a model's calls to logged results.
#pragma once

#include "kernel/registry.h"
#include "plugins/tools/tool.h"

namespace dsh {

class Tools {
 public:
  static constexpr std::string_view key = "tools";

  explicit Tools(Context& ctx) : ctx_(ctx) {}

  // In an agent's context, it shadows a wider tool of the same name.
  template <class Args, class Value>
  Result<Effect> add(Context& ctx, Tool<Args, Value> tool) {
    return add(ctx, AnyTool::of(std::move(tool)));
  }
  Result<Effect> add(Context& ctx, AnyTool tool);
  // Hides the inherited tools that `allowed` turns down from `ctx`'s scope.
  Effect restrict(Context& ctx, Registry<AnyTool>::Filter allowed) {
    return registry_.restrict(ctx, std::move(allowed));
  }

  StringMap<Registry<AnyTool>::Found> visible(const Scope& scope) const { return registry_.visible(scope); }
  // Sorted by name. Scopes that see the same tools share one list.
  ToolSchemas schemas(const Scope& scope);

  // Logs a call and a result for each, in the model's order, also when cancelled. Fails only if the log cannot be
  // kept, and then starts nothing more. Returns whether a call has concluded the turn.
  Task<bool> run_all(Agent& agent, std::span<const ToolCallBlock> calls, int max_parallel, Stop stop);

 private:
  class Batch;

  Context& ctx_;
  std::unordered_map<const Scope*, ToolSchemas> schemas_;
  ToolSchemas latest_schemas_;  // Agents with tools of their own mostly have the same ones.
  Registry<AnyTool> registry_{"tool", [this] { schemas_.clear(); }};
};

}  // namespace dsh
