// Times an emit and a waterfall in one agent's scope, alone and beside idle agents with listeners of their own.
#include "kernel/events.h"
#include "plugins/agent/events.h"
#include "stage.h"

namespace dsh::test {
namespace {

void listen(Context& ctx) {
  ctx.on<AgentStatusChanged>([](const AgentStatusChanged&) {});
  ctx.on<AgentRequest>([](AgentRequest&, const Next<CallConfig>& next) { return next(); });
}

// The best of several rounds, in nanoseconds for each dispatch.
Task<double> time_each(std::function<Task<>()> dispatch) {
  constexpr int count = 100'000;
  double best = 1e9;
  for (int round = 0; round < 40; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < count; ++i) co_await dispatch();
    best = std::min(best,
                    std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / count);
  }
  co_return best;
}

Task<> measure(Stage& stage) {
  Agent& agent = *co_await stage.new_agent();
  listen(stage.ctx);
  listen(agent.context());
  fmt::print("| idle agents | emit, ns | waterfall, ns |\n|--:|--:|--:|\n");
  for (int count = 0; const int idle : {0, 20, 200, 2000}) {
    for (; count < idle; ++count) listen((co_await stage.new_agent())->context());
    const double emit_ns = co_await time_each(
        [&] -> Task<> { co_return emit(agent.scope(), AgentStatusChanged{agent, AgentStatus::idle}); });
    const double waterfall_ns = co_await time_each([&] -> Task<> {
      AgentRequest event{{agent}};
      co_await waterfall(agent.scope(), event, [] { return ready(CallConfig()); });
    });
    fmt::print("| {} | {:.0f} | {:.0f} |\n", idle, emit_ns, waterfall_ns);
  }
}

}  // namespace
}  // namespace dsh::test

int main() {
  const dsh::Result<> outcome = dsh::run_loop(dsh::test::Stage::play(dsh::test::measure));
  if (!outcome) dsh::tell_user(outcome.error().message);
  return outcome ? 0 : 1;
}
