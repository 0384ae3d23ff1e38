// Tells a client what all the open sessions are doing, so that it can show those that it does not follow.
#include "kernel/plugin.h"
#include "plugins/api/api.h"
#include "plugins/api/messages.h"
#include "plugins/subagents/subagents.h"

namespace dsh {
namespace {

constexpr Millis least_gap{50};

struct Watch : Nothing {
  static constexpr std::string_view method = "activity/watch";
  static constexpr std::string_view doc = "Asks for the notification `activity`, now and after each change.";
  using Reply = Nothing;
};

Task<> report(Context& ctx, ApiClient& client) {
  const Context::Hold hold(ctx);
  Canceller either(client.stop());
  const OnStop on_unload(ctx.stop(), [&] { either.cancel(); });
  bool is_stale = true;
  Condition changed;
  Effect listener = ctx.on<HostActivity>([&](const HostActivity& /*activity*/) {
    is_stale = true;
    changed.notify();
  });
  const Finally forget([&] { listener.undo(); });
  while (true) {
    co_await changed.until([&] { return is_stale; }, either.token());
    co_await client.until_room(either.token());
    is_stale = false;
    api::Activity activity;
    const auto* subagents = ctx.find<Subagents>();
    for (const auto& [id, hosted] : client.host().open_sessions()) {
      const auto status = client.host().status_of(id);
      if (!status) continue;
      const size_t expected = subagents ? subagents->expected_by(hosted->agent()) : 0;
      activity.sessions.push_back({{{id}, *status}, hosted->is_waiting(), static_cast<int64_t>(expected)});
    }
    client.peer().notify(activity);
    co_await sleep_for(least_gap, either.token());
  }
}

Result<> apply(Context& ctx, Api& api) {
  DSH_TRY(api.add<Watch>(ctx, [&ctx](Watch /*params*/, ApiClient& client) {
    if (!std::exchange(client.watches_activity, true)) client.spawn([&] { return report(ctx, client); });
    return ready(Nothing());
  }));
  return {};
}

}  // namespace

Plugin api_activity_plugin() { return define_plugin<apply>({.optional = true, .finds = {Subagents::key}}); }

}  // namespace dsh
