// Tells the model the time, at the start of each turn and now and then within it.
#include "base/calendar.h"
#include "base/os/system.h"
#include "kernel/plugin.h"
#include "plugins/agent/per_agent.h"
#include "plugins/context/logged_context.h"

namespace dsh {
namespace {

struct Config {
  std::string zone;
  int64_t refresh_ms = 600'000;

  void describe(Fields& fields) {
    fields.sparse("timeZone", zone, "An IANA name. Defaults to the system's.");
    fields.optional("refreshIntervalMs", refresh_ms, "Within a turn.").at_least(0);
  }
};

Result<> apply(Context& ctx, const Config& config, LoggedContext& context) {
  DSH_TRY(format_time("", 0, config.zone));
  auto& told_at = ctx.own<PerAgent<int64_t>>(ctx);
  const auto notes = [&](const NoteRequest& request) -> Task<Notes> {
    int64_t& time = told_at[request.agent];
    const int64_t now = os::now_ms();
    if (request.starts_turn || request.in_sight.empty() || now - time >= config.refresh_ms) time = now;
    co_return {{"time", co_await format_time("It is %A, %Y-%m-%d %H:%M:%S %Ez (%Z).", time, config.zone)}};
  };
  DSH_TRY(context.add(ctx, "time-context", {Refresh::each_step, notes}));
  return {};
}

}  // namespace

Plugin time_context_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
