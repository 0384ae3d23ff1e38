#include "kernel/context.h"

#include "kernel/events.h"
#include "kernel/fiber.h"

namespace dsh {

void Effect::undo() {
  const auto undos = undos_.lock();
  if (!undos) return;
  if (auto node = undos->extract(id_); node && node.mapped().now) node.mapped().now();
}

Context::Context(Fiber& fiber, const Stop& parent_stop)
    : fiber_(fiber),
      canceller_(parent_stop),
      tasks_([this](const Error& error) { notice(fmt::format("{}: {}: {}", label(), error.code, error.message)); }) {}

Context::~Context() { DSH_ASSERT(undos_->empty() && holds_ == 0); }

Context::Hold::~Hold() {
  if (--context_->holds_ == 0 && context_->draining_) context_->released_.notify();
}

Effect Context::add_undo(detail::Undo undo) {
  const auto id = static_cast<uint64_t>(fiber_.kernel_.next_serial());
  undos_->emplace(id, std::move(undo));
  return {undos_, id};
}

Effect Context::defer(Callback undo) { return add_undo({.now = std::move(undo)}); }

void Context::defer_async(std::move_only_function<Task<>()> undo) { add_undo({.awaited = std::move(undo)}); }

void Context::publish(std::string_view key, void* service) { fiber_.publish(key, service); }

void* Context::find(std::string_view key) const { return fiber_.find(key); }

Effect Context::listen(std::string_view event, Listener listener, ListenOptions options) {
  listener.owner = this;
  listener.order = fiber_.kernel_.next_serial() * (options.prepend ? -1 : 1);
  auto shared = std::make_shared<Listener>(std::move(listener));
  scope().add_listener(event, shared);
  return defer([this, event = std::string(event), shared] {
    shared->owner = nullptr;
    scope().remove_listener(event, *shared);
  });
}

Effect Context::on_foreign(std::string_view event, ForeignListener listener, ListenOptions options) {
  return listen(event, {.foreign = std::move(listener)}, options);
}

std::shared_ptr<Fiber> Context::mount(Plugin plugin, Mount mount) {
  auto child = std::make_shared<Fiber>(fiber_.kernel_, this, std::move(plugin), std::move(mount));
  child->place_in_parent_ = add_undo({.awaited = [child] { return child->dispose(); }});
  child->refresh();
  return child;
}

std::shared_ptr<Fiber> Context::open_scope(std::string name, std::string shared_scope) {
  return mount({}, {.label = std::move(name), .shared_scope = std::move(shared_scope), .own_scope = true});
}

void Context::spawn(std::move_only_function<Task<>()> work) { tasks_.spawn(std::move(work)); }

void Context::notice(std::string message) const { emit(scope(), Notice{std::move(message)}); }

Scope& Context::scope() const { return *fiber_.scope_; }
const std::string& Context::label() const { return fiber_.mount_.label; }
const Document& Context::raw_config() const { return fiber_.mount_.config; }

Task<> Context::unwind() {
  draining_ = true;
  while (true) {
    co_await released_.until([this] { return holds_ == 0; });
    co_await tasks_.join();
    if (undos_->empty()) break;
    auto newest = undos_->extract(std::prev(undos_->end()));
    const auto run = [](detail::Undo& undo) -> Task<> {
      if (undo.now) undo.now();
      if (undo.awaited) co_await undo.awaited();
    };
    if (const Result<> undone = co_await attempt(run(newest.mapped())); !undone) {
      notice(fmt::format("{}: while unloading: {}", label(), undone.error().message));
    }
  }
}

}  // namespace dsh
