#include "plugins/api/api.h"

#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/api/messages.h"
#include "plugins/api/methods.h"
#include "plugins/attachments/attachments.h"
#include "plugins/query/query.h"

namespace dsh {

Task<std::string> Api::dispatch(ApiClient& client, std::string method, Json params) const {
  const auto found = methods_.find(ctx_.scope(), method);
  if (!found) {
    const auto all = methods();
    std::vector<std::string_view> names;
    names.reserve(all.size());
    for (const auto& [name, entry] : all) names.push_back(name);
    method = text::one_line(method, 100);
    co_return fail("UNKNOWN_METHOD", "there is no method \"{}\"{}", method, text::suggestion(method, names));
  }
  const Context::Hold hold(*found->owner);
  const Turnstile::Pass pass = found->value.bulky ? co_await client.admit_bulk(client.last_stop()) : nullptr;
  co_return co_await found->value.run(std::move(params), client);
}

Task<> Api::serve(RpcPeer& peer, Stop stop) {
  ApiClient client(host_, peer);
  peer.serve_others(std::bind_front(&Api::dispatch, this, std::ref(client)));
  Effect notices = ctx_.on<Notice>([&](const Notice& notice) {
    if (client.has_room()) peer.notify(api::Remark{notice});
  });
  const Finally forget([&] { notices.undo(); });
  co_await client.serve(std::move(stop));
}

namespace {

Result<> apply(Context& ctx, SessionHost& host, Tools& tools, SystemPrompt& prompt, Llm& llm, AgentPresets& presets,
               Commands& commands, Launch& launch) {
  auto& methods = ctx.provide<Api>(ctx, host);
  DSH_TRY(api::add_handshake_methods(ctx, methods, launch));
  DSH_TRY(api::add_session_methods(ctx, methods, tools, prompt));
  DSH_TRY(api::add_prompt_methods(ctx, methods));
  DSH_TRY(api::add_history_methods(ctx, methods));
  return api::add_catalog_methods(ctx, methods, llm, presets, commands);
}

}  // namespace

Plugin api_plugin() { return define_plugin<apply>({.finds = {Attachments::key, SessionQuery::key}}); }

}  // namespace dsh
