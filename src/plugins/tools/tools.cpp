#include "plugins/tools/tools.h"

#include <deque>

#include "kernel/plugin.h"
#include "plugins/approval/approval.h"
#include "plugins/tools/pipeline.h"

namespace dsh {

// A rolling pool. Calls are admitted and committed in the model's order; only their bodies overlap.
class Tools::Batch {
 public:
  Batch(const Tools& tools, Agent& agent, size_t max_parallel, Stop stop)
      : tools_(tools), agent_(agent), max_parallel_(max_parallel), stop_(std::move(stop)) {}

  Task<bool> run(std::span<const ToolCallBlock> calls) {
    for (const ToolCallBlock& call : calls) {
      const auto tool = tools_.registry_.find(agent_.scope(), call.name);
      const bool exclusive = !tool || tool->value.concurrency == Concurrency::exclusive;
      co_await commit_until([&] { return exclusive ? started_.empty() : running_ < max_parallel_; });
      if (log_failure_) break;
      Pipeline& pipeline = started_.emplace_back(tools_.ctx_, tools_.registry_, agent_, call, stop_);
      co_await pipeline.admit();
      ++running_;
      bodies_.spawn(execute(pipeline));
      if (exclusive) co_await commit_until([&] { return started_.empty(); });
    }
    co_await commit_until([&] { return started_.empty(); });
    co_await bodies_.join();
    if (log_failure_) co_await Failed(*log_failure_);
    co_return concluded_;
  }

 private:
  Task<> execute(Pipeline& pipeline) {
    if (const Result<> logged = co_await attempt(pipeline.execute()); !logged) log_failure_ = logged.error();
    --running_;
    finished_.notify();
  }

  Task<> commit_until(std::function<bool()> enough) {
    const auto oldest_done = [&] { return !started_.empty() && started_.front().has_result(); };
    while (true) {
      co_await finished_.until([&] { return oldest_done() || enough(); });
      if (!oldest_done()) break;
      co_await started_.front().commit();
      concluded_ = concluded_ || started_.front().concludes_turn();
      started_.pop_front();
    }
  }

  const Tools& tools_;
  Agent& agent_;
  size_t max_parallel_;
  Stop stop_;
  std::deque<Pipeline> started_;
  size_t running_ = 0;
  bool concluded_ = false;
  std::optional<Error> log_failure_;
  Condition finished_;
  TaskScope bodies_;
};

Task<bool> Tools::run_all(Agent& agent, std::span<const ToolCallBlock> calls, int max_parallel, Stop stop) {
  Batch batch(*this, agent, static_cast<size_t>(max_parallel), std::move(stop));
  co_return co_await batch.run(calls);
}

Result<Effect> Tools::add(Context& ctx, AnyTool tool) {
  std::string name = tool.schema.name;
  return registry_.add(ctx, std::move(name), std::move(tool));
}

ToolSchemas Tools::schemas(const Scope& scope) {
  const auto [cached, is_new] = schemas_.try_emplace(registry_.nearest_layer(scope));
  if (is_new) {
    std::vector<ToolSchema> list;
    for (const auto& [name, tool] : registry_.visible(scope)) list.push_back(tool->value.schema);
    if (list.empty()) return nullptr;
    if (!latest_schemas_ || *latest_schemas_ != list)
      latest_schemas_ = std::make_shared<std::vector<ToolSchema>>(std::move(list));
    cached->second = latest_schemas_;
  }
  return cached->second;
}

namespace {
void apply(Context& ctx) { ctx.provide<Tools>(ctx); }
}  // namespace

Plugin tools_plugin() { return define_plugin<apply>({.finds = {Approval::key}}); }

}  // namespace dsh
