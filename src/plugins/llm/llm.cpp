#include "plugins/llm/llm.h"

#include "base/text.h"
#include "kernel/events.h"
#include "kernel/plugin.h"

namespace dsh {

Result<Registry<LlmAdapter*>::Found> Llm::route(const Scope& scope, std::string_view provider) const {
  for (const std::string_view name : {every_provider, provider}) {
    if (auto found = adapters_.find(scope, name)) return found;
  }
  const std::vector<std::string> known = providers(scope);
  return fail("UNKNOWN_PROVIDER", "no active plugin provides models for \"{}\"; the providers are: {}", provider,
              known.empty() ? "none" : text::join(known, ", "));
}

Result<LlmAdapter*> Llm::adapter(const Scope& scope, std::string_view provider) const {
  return DSH_TRY(route(scope, provider))->value;
}

Task<std::string> Llm::check(const Scope& scope, std::string provider) const {
  const auto found = co_await route(scope, provider);
  const Context::Hold hold(*found->owner);
  co_return co_await found->value->check();
}

Task<ModelInfo> Llm::model(const Scope& scope, std::string provider, std::string id, Stop stop) const {
  const auto found = co_await route(scope, provider);
  const Context::Hold hold(*found->owner);
  co_return co_await found->value->model(std::move(id), std::move(stop));
}

Task<std::vector<ModelInfo>> Llm::models(const Scope& scope, std::string provider, Stop stop) const {
  const auto found = co_await route(scope, provider);
  const Context::Hold hold(*found->owner);
  co_return co_await found->value->models(std::move(stop));
}

std::vector<std::string> Llm::providers(const Scope& scope) const {
  std::vector<std::string> names;
  for (const auto& [name, entry] : adapters_.visible(scope)) names.push_back(name);
  return names;
}

Result<> Llm::check_model_name(const Scope& scope, std::string_view name) const {
  if (!has_provider(scope, name.substr(0, name.size() - (name.ends_with('/') ? 1 : 0)))) return {};
  return fail("USAGE", "{} is a route; give ROUTE/ID, as `dsh models` lists them", name);
}

CallConfig Llm::with_model(const Scope& scope, CallConfig config, std::string_view name) const {
  // Many model ids have a slash of their own.
  std::string_view id = name;
  const std::string_view provider = text::take_until(id, '/');
  const bool routed = !id.empty() && has_provider(scope, provider);
  if (routed) config.provider = provider;
  config.model = routed ? id : name;
  return config;
}

Task<FinishReason> Llm::dispatch(const Scope& scope, LlmRequest& request, ReplyWriter& reply) const {
  co_await serial(scope, LlmDispatch{request});
  const auto found = co_await route(scope, request.header->config.provider);
  const Context::Hold hold(*found->owner);
  co_return co_await found->value->stream(request, reply);
}

Task<Reply> Llm::stream(const Scope& scope, LlmRequest request) const {
  const ChunkSink callers_sink = request.on_chunk;
  Result<Reply> reply = co_await attempt(waterfall(scope, request, [&] -> Task<Reply> {
    ReplyWriter writer(request.on_chunk);
    Result<FinishReason> reason = co_await attempt(dispatch(scope, request, writer));
    co_return std::move(writer).finish(reason ? std::move(*reason) : FinishReason::failed({reason.error()}));
  }));
  co_return reply ? std::move(*reply) : ReplyWriter(callers_sink).finish(FinishReason::failed({reply.error()}));
}

namespace {
void apply(Context& ctx) { ctx.provide<Llm>(); }
}  // namespace

Plugin llm_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
