#include "apps/acp/editor.h"

#include "base/text.h"
#include "plugins/compaction/token_meter.h"
#include "plugins/title/title.h"

namespace dsh::acp {
namespace {

void send_usage(Thread& thread, int64_t tokens) {
  const auto& context = thread.hosted->session().surface().context;
  if (context && context->context_window > 0)
    thread.updates.send("usage_update", {{"used", std::max<int64_t>(tokens, 0)}, {"size", *context->context_window}});
}

}  // namespace

Task<> Editor::check_key() const {
  const CallConfig model = co_await host().default_model(services_.model);
  co_await services_.llm.check(services_.ctx.scope(), model.provider);
}

std::shared_ptr<Thread> Editor::find_thread(std::string_view id) const {
  const auto found = threads_.find(id);
  return found == threads_.end() ? nullptr : found->second;
}

Thread& Editor::adopt(const Lease& lease) {
  std::shared_ptr<Thread>& thread = threads_[lease->session().id()];
  if (!thread) thread = std::make_shared<Thread>(peer(), abilities, lease.session);
  lease->attach(*this, EventDetail::all);
  return *thread;
}

JsonObject Editor::introduce(Thread& thread) {
  spawn([this, id = thread.updates.session_id()] -> Task<> {
    co_await sleep_for(Millis(0), stop());  // An editor drops the updates of a session that it does not know yet.
    co_await show_commands(id);
    co_await show_usage(id);
  });
  for (const std::string& route : services_.llm.providers(services_.ctx.scope()))
    ask_for_models(route, route == thread.choices.model.provider);
  return {{"modes", thread.choices.modes()}, {"configOptions", config_options(thread)}};
}

Task<Lease> Editor::enter(std::string id) {
  Lease lease = co_await host().find(id);
  if (lease.session && threads_.contains(id)) co_return lease;
  co_return fail("SESSION_NOT_FOUND", "the session {} is not open; load or resume it first", text::one_line(id, 100));
}

Task<> Editor::close(std::string id) {
  Lease lease = co_await host().find(id);
  const std::shared_ptr<Thread> thread = find_thread(id);
  co_await (thread && thread->draft ? host().discard(std::move(lease)) : host().close(std::move(lease)));
}

Task<> Editor::close_drafts() {
  for (const auto& [id, thread] : StringMap<std::shared_ptr<Thread>>(threads_)) {
    if (thread->draft) co_await close(id);
  }
}

// Each route is asked by itself, so that a slow one holds up no other.
void Editor::ask_for_models(const std::string& route, bool is_in_use) {
  if (models_.contains(route)) return;
  spawn([this, route, is_in_use] -> Task<> {
    co_await sleep_for(Millis(0), stop());
    // A ready route to a local port needs no key, but nothing says that a model server is what listens there.
    const std::string key = (co_await services_.llm.adapter(services_.ctx.scope(), route))->credential_name();
    if (!is_in_use && !key.empty()) co_await services_.credentials.resolve(key);
    if (!routes_being_asked_.insert(route).second) co_return;
    const Finally done([&] { routes_being_asked_.erase(route); });
    show_models(route, co_await services_.llm.models(services_.ctx.scope(), route, stop()));
  });
}

void Editor::show_models(const std::string& route, std::vector<ModelInfo> models) {
  models_[route] = std::move(models);
  for (const auto& [id, thread] : threads_)
    thread->updates.send("config_option_update", {{"configOptions", config_options(*thread)}});
}

Task<> Editor::show_commands(std::string id) {
  const Lease lease = co_await enter(id);
  JsonArray listed;
  for (const auto& [name, command] : co_await services_.commands.list(lease->agent(), stop())) {
    JsonObject entry{{"name", name}, {"description", command->value.description}};
    if (!command->value.hint.empty()) entry["input"].emplace_object()["hint"] = command->value.hint;
    listed.push_back(std::move(entry));
  }
  find_thread(id)->updates.send("available_commands_update", {{"availableCommands", std::move(listed)}});
}

Task<> Editor::show_usage(std::string id) {
  const Lease lease = co_await enter(id);
  auto* meter = services_.ctx.find<TokenMeter>();
  if (!meter || !lease->session().surface().context) co_return;
  const ContextUse use = co_await meter->measure(lease->agent());
  send_usage(*find_thread(id), use.tokens);
}

void Editor::show_choices(Thread& thread, Choices choices) {
  const Choices before = std::exchange(thread.choices, std::move(choices));
  if (thread.choices.model.provider != before.model.provider) ask_for_models(thread.choices.model.provider, true);
  if (thread.choices.mode != before.mode)
    thread.updates.send("current_mode_update", {{"currentModeId", thread.choices.mode}});
  if (thread.choices != before)
    thread.updates.send("config_option_update", {{"configOptions", config_options(thread)}});
}

void Editor::show_changes(Thread& thread) {
  if (thread.draft || !is_live(thread)) return;
  show_choices(thread, Choices::of(*thread.hosted));
  const std::string& title = thread.hosted->session().find_view<Summary>()->title;
  if (std::exchange(thread.title, title) != title) thread.updates.send("session_info_update", {{"title", title}});
}

// A notice names no session, so it goes to those that the person is waiting for.
void Editor::show_notice(std::string_view words) const {
  if (!abilities.notices || !has_room()) return;
  for (const auto& [id, thread] : threads_) {
    if (thread->open_prompts > 0) thread->updates.warn(words);
  }
}

void Editor::show(const std::string& session_id, const SessionEvent& event) {
  const auto found = threads_.find(session_id);
  if (found == threads_.end()) return;  // It was closed while its feed was reading the log.
  Thread& thread = *found->second;
  thread.updates.show(event);
  if (event.as<logged::UserMessage>() || event.as<logged::ToolResult>() || event.as<logged::Title>()) {
    show_changes(thread);
  } else if (const auto* reply = event.as<logged::AssistantMessage>(); reply && reply->usage && is_live(thread)) {
    send_usage(thread, reply->usage->total_tokens());
  } else if (const auto* end = event.as<logged::TurnEnd>(); end && end->reason.error && thread.open_prompts == 0) {
    thread.updates.warn("The turn failed: " + end->reason.error->error.message);  // No prompt's answer will say so.
  }
}

}  // namespace dsh::acp
