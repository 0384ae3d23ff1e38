// Stops a tool call that outlasts its time limit. The tool is asked to stop, and is awaited.
#include "kernel/plugin.h"
#include "plugins/tools/events.h"

namespace dsh {
namespace {

struct Config {
  StringMap<int> limits_ms;

  void describe(Fields& fields) {
    fields.sparse("tools", limits_ms, "Milliseconds by tool name, in place of the tool's own limit. 0 means none.");
  }

  Checked find_mismatch() const {
    for (const auto& [name, limit] : limits_ms) {
      if (limit < 0) return Mismatch{"tools." + name, "a time limit cannot be negative"};
    }
    return {};
  }
};

Result<> apply(Context& ctx, const Config& config) {
  ctx.on<Execute>([&config](Execute& event, Next<ToolResult> next) -> Task<ToolResult> {
    const auto configured = config.limits_ms.find(event.call.name);
    const Millis allowed =
        configured == config.limits_ms.end() ? event.call.time_limit.value_or(Millis(0)) : Millis(configured->second);
    if (allowed == Millis(0)) co_return co_await next();

    Canceller limit(event.stop);
    limit.cancel_after(allowed);
    const Finally restore([&, outer = std::exchange(event.stop, limit.token())] { event.stop = outer; });
    ToolResult result = co_await next();
    // Work that was completed all the same must not be reported as lost.
    if (!limit.timed_out() || !result.error) co_return result;
    co_return ToolResult::failed(
        {"TOOL_TIMEOUT", fmt::format("{} was stopped at its time limit of {} ms.\n{}", event.call.name, allowed.count(),
                                     text_of(result.content))});
  });
  return {};
}

}  // namespace

Plugin tool_call_timeout_policy_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
