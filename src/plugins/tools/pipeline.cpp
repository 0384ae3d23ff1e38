#include "plugins/tools/pipeline.h"

#include "base/text.h"
#include "kernel/events.h"
#include "plugins/approval/approval.h"
#include "plugins/tools/events.h"

namespace dsh {
namespace {

Error not_dispatched() { return {"ABORTED_BEFORE_DISPATCH", "the turn was cancelled before this call started"}; }

}  // namespace

Result<Registry<AnyTool>::Found> Pipeline::find_tool() const {
  if (auto tool = tools_.find(call_.agent.scope(), call_.name)) return tool;
  std::vector<std::string> names;
  for (const auto& [name, tool] : tools_.visible(call_.agent.scope())) names.push_back(name);
  return fail("UNKNOWN_TOOL", "there is no tool \"{}\"; the tools are: {}", text::one_line(call_.name, 100),
              text::join(names, ", "));
}

Result<> Pipeline::parse_arguments() {
  // Cleaned first, so that the tool gets exactly what the log says.
  Result<Json> parsed =
      text::trim(requested_.arguments).empty() ? Json(JsonObject()) : parse_json(text::clean(requested_.arguments));
  if (!parsed) return fail("INVALID_ARGS", "invalid arguments for {}: {}", call_.name, parsed.error().message);
  call_.arguments = std::move(*parsed);
  return {};
}

Task<> Pipeline::check() {
  if (call_.stop.stop_requested()) co_await aborted();
  call_.time_limit = (co_await find_tool())->value.time_limit;
  co_await parse_arguments();
  const Scope& scope = call_.agent.scope();

  PreExecute pre{{call_, call_.stop}};
  const Result<PreToolDecision> decision =
      co_await attempt(waterfall(scope, pre, [] { return ready(PreToolDecision()); }));
  if (!decision)
    co_await fail("TOOL_DENIED", "the call was denied, because a policy could not decide: {}",
                  decision.error().message);
  if (decision->kind == Permit::deny) co_await fail("TOOL_DENIED", "the call was denied: {}", decision->reason);
  if (decision->kind == Permit::ask) co_await require_approval(ctx_, call_, decision->reason);

  const auto objection = co_await attempt(bail(scope, ToolGuard{{call_, call_.stop}}));
  if (!objection)
    co_await fail("TOOL_DENIED", "the call was denied, because a guard could not decide: {}",
                  objection.error().message);
  if (const auto& reason = *objection) co_await fail("TOOL_DENIED", "the call was denied: {}", *reason);
}

Task<> Pipeline::admit() {
  Session& session = call_.session();
  call_seq_ = session.append(logged::ToolCall{session.progress().at, requested_});
  if (const Result<> admitted = co_await attempt(check()); !admitted) {
    result_ = ToolResult::failed(call_.stop.stop_requested() ? not_dispatched() : admitted.error());
  }
}

Task<ToolResult> Pipeline::run_body(Stop stop) {
  const auto tool = co_await find_tool();  // It may have been unloaded since the call was admitted.
  const Context::Hold hold(*tool->owner);
  Canceller body(stop);
  const OnStop on_unload(tool->owner->stop(), [&] { body.cancel(); });
  const Finally restore([this, outer = std::exchange(call_.stop, body.token())] { call_.stop = outer; });
  Result<ToolResult> result = co_await attempt(tool->value.run(call_));
  co_return result ? std::move(*result) : ToolResult::failed(result.error());
}

Task<> Pipeline::execute() {
  if (result_) co_return;
  if (const Result<> synced = co_await attempt(call_.session().flush(Durability::synced)); !synced) {
    result_ = ToolResult::failed(
        {"TOOL_NOT_STARTED", "the call was not started, because the session log could not be written"});
    co_await synced;
  }
  if (call_.stop.stop_requested()) {
    result_ = ToolResult::failed(not_dispatched());
    co_return;
  }
  Execute event{{call_, call_.stop}};
  Result<ToolResult> result =
      co_await attempt(waterfall(call_.agent.scope(), event, [&] { return run_body(event.stop); }));
  result_ = result ? std::move(*result)
                   : ToolResult::failed({result.error().code, "a plugin failed around this call, which may have run: " +
                                                                  result.error().message});
}

Task<> Pipeline::review(ToolResult& result) {
  PostExecute event{{{call_, call_.stop}, result}};
  PostToolDecision decision = co_await waterfall(call_.agent.scope(), event, [] { return ready(PostToolDecision()); });
  if (decision.kind == Review::block) {
    result = ToolResult::failed({"TOOL_BLOCKED", decision.feedback});
  } else if (decision.content) {
    result.content = std::move(*decision.content);
  }
  for (Message& context : decision.additional_contexts) call_.agent.inject(std::move(context));
}

Task<> Pipeline::commit() {
  ToolResult result = std::move(result_).value_or(ToolResult());
  if (const Result<> reviewed = co_await attempt(review(result)); !reviewed) {
    result = ToolResult::failed(
        {"TOOL_BLOCKED", "the call has ended, but its result is withheld, because a policy could not review it: " +
                             reviewed.error().message});
  }
  emit(call_.agent.scope(), ToolFinished{{{call_, call_.stop}, result}});
  Session& session = call_.session();
  Message message = Message::from_tool({call_.id, std::move(result.content), result.error.has_value()});
  session.append(
      logged::ToolResult{session.progress().at, std::move(message), std::move(result.error), std::move(call_.meta)},
      {std::vector{call_seq_}});
}

}  // namespace dsh
