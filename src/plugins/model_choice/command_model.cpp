// `/model [route/id] [effort]`
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/commands/commands.h"
#include "plugins/llm/llm.h"
#include "plugins/model_choice/chosen_model.h"
#include "plugins/session/sessions.h"

namespace dsh {
namespace {

constexpr const char* usage =
    "give /model a model, an effort, or both. The efforts are off, minimal, low, medium, high, xhigh and max";

Task<std::string> run(const Llm& llm, CommandCall& call) {
  const Scope& scope = call.agent.scope();
  CallConfig config = call.agent.model();
  std::string_view rest = call.args;
  std::string_view name = text::take_until(rest, ' ');
  if (rest.empty() && from_json<Effort>(Json(name))) rest = std::exchange(name, "");
  std::optional<Effort> effort;
  if (!rest.empty()) {
    const Result<Effort> named = from_json<Effort>(Json(text::trim(rest)));
    if (!named) co_return fail("USAGE", "{}", usage);
    config.reasoning_effort = effort = *named;
  }
  co_await llm.check_model_name(scope, name);
  if (!name.empty()) config = llm.with_model(scope, std::move(config), name);

  if (!call.args.empty()) {
    co_await llm.check(scope, config.provider);
    call.agent.session().append(logged::ModelSelection{{config.provider, config.model, effort}});
    call.agent.set_model(config);
  }
  co_return fmt::format("The model is {}{}/{}, with {} effort.", call.args.empty() ? "" : "now ", config.provider,
                        config.model, config.reasoning_effort ? name_of(*config.reasoning_effort) : "its default");
}

Result<> apply(Context& ctx, Commands& commands, Llm& llm, Sessions& sessions) {
  sessions.project<ChosenModel>(ctx);
  DSH_TRY(commands.add(
      ctx, "model",
      {"Show or change this session's model.", "[route/id] [effort]", std::bind_front(run, std::cref(llm))}));
  return {};
}

}  // namespace

Plugin command_model_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
