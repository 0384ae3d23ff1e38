// Refuses to send a step's request unless it follows from the session's log.
#include "kernel/plugin.h"
#include "plugins/llm/llm.h"
#include "plugins/session/session.h"

namespace dsh {
namespace {

struct Config {
  bool full = false;

  void describe(Fields& fields) {
    fields.optional("full", full, "Read the whole log back from the store for each request.");
  }
};

// The session's surface is folded from its events as they are logged, and its messages are immutable. So while the
// request still points at it, nothing needs comparing.
Result<> check_against(const LlmRequest& request, const Surface& surface) {
  const auto same = [](const auto& sent, const auto& logged) {
    return sent == logged || (sent && logged && to_json_text(*sent) == to_json_text(*logged));
  };
  if (!same(request.header, surface.header))
    return fail("INVARIANT", "the request's prompt, tools or model differ from the session log");
  if (!same(request.history, surface.transcript))
    return fail("INVARIANT", "the request's messages differ from the session log");
  return {};
}

void apply(Context& ctx, const Config& config) {
  ctx.on<LlmDispatch>([&config](const LlmDispatch& dispatch) -> Task<> {
    Session* session = dispatch.request.session;
    if (!session) co_return;
    co_await check_against(dispatch.request, session->surface());
    if (!config.full) co_return;
    const Projections stored = co_await session->refold(projection_of<Surface>);
    // A /compact may have ended meanwhile, so it is the surface as it is now that the store must hold.
    co_await check_against({session->surface().header, session->surface().transcript}, stored.get<Surface>());
  });
}

}  // namespace

Plugin request_invariant_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
