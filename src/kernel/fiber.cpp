#include "kernel/fiber.h"

#include <algorithm>

namespace dsh {

using detail::Slot;

bool Slot::available() const { return provider && provider->state() == FiberState::active; }

Fiber::Fiber(Kernel& kernel, Context* parent, Plugin plugin, Mount mount)
    : kernel_(kernel),
      parent_(parent),
      plugin_(std::move(plugin)),
      mount_(std::move(mount)),
      scope_(parent ? &parent->scope() : nullptr) {
  if (const std::string& name = mount_.shared_scope; !name.empty())
    scope_ = &kernel_.shared_scopes_.try_emplace(name, &kernel_.root().scope(), name).first->second;
  if (mount_.own_scope) scope_ = &own_scope_.emplace(scope_, mount_.label);
  for (auto& [key, realm] : mount_.isolate) {
    realm = realm.empty() ? fmt::format("#{}", kernel_.next_serial()) : fmt::format("@{}", realm);
  }
  std::ranges::copy(mount_.inject, std::back_inserter(plugin_.inject));
  for (const std::string& key : plugin_.inject) {
    injected_.push_back(&kernel_.slot(slot_id(key)));
    injected_.back()->watchers.push_back(this);
  }
  if (Result<AnyValue> config = plugin_.read_config ? plugin_.read_config(mount_.config) : AnyValue()) {
    config_ = std::move(*config);
  } else {
    error_ = std::move(config.error());
    config_refused_ = true;
    state_ = FiberState::failed;
  }
}

std::string Fiber::slot_id(std::string_view key) const {
  if (const auto realm = mount_.isolate.find(key); realm != mount_.isolate.end())
    return std::string(key) + realm->second;
  return parent_ ? parent_->fiber_.slot_id(key) : std::string(key);
}

std::vector<std::string> Fiber::missing_services() const {
  std::vector<std::string> missing;
  for (size_t i = 0; i < injected_.size(); ++i) {
    if (!injected_[i]->available()) missing.push_back(plugin_.inject[i]);
  }
  return missing;
}

void Fiber::publish(std::string_view key, void* service) {
  if (std::ranges::count(offered_, key) == 0) offered_.emplace_back(key);
  Slot& slot = kernel_.slot(slot_id(key));
  if (slot.provider || state_ == FiberState::unloading) {
    if (slot.provider && !error_) {
      error_ = fail("DUPLICATE_SERVICE", "the service \"{}\" is already provided by {}; disable one of the two", key,
                    slot.provider->mount_.label)
                   .error();
    }
    kernel_.release_if_unused(slot);
    refresh();
    return;
  }
  slot.service = service;
  slot.provider = this;
  provided_.push_back(&slot);
  context_->defer([this, &slot] {
    slot.provider = nullptr;
    std::erase(provided_, &slot);
    kernel_.release_if_unused(slot);
  });
  if (state_ == FiberState::active) refresh_watchers();
}

void* Fiber::find(std::string_view key) const {
  const auto found = kernel_.slots_.find(slot_id(key));
  return found != kernel_.slots_.end() && found->second.available() ? found->second.service : nullptr;
}

bool Fiber::wanted() const { return !disposing_ && std::ranges::all_of(injected_, &Slot::available); }

void Fiber::refresh() {
  if (state_ == FiberState::loading && !wanted()) context_->canceller_.cancel();
  if (driving_ || state_ == FiberState::disposed) return;
  driving_ = true;
  kernel_.drivers_.spawn([self = shared_from_this()] { return self->drive(); });
}

void Fiber::refresh_watchers() {
  std::vector<std::shared_ptr<Fiber>> watchers;  // A refresh can change the lists.
  for (const Slot* slot : provided_) {
    for (Fiber* watcher : slot->watchers) watchers.push_back(watcher->shared_from_this());
  }
  for (const auto& watcher : watchers) watcher->refresh();
}

Task<> Fiber::drive() {
  while (state_ != FiberState::disposed) {
    if (context_) {
      if (state_ == FiberState::active && wanted() && !error_) break;
      co_await unload();
    } else if (disposing_) {
      leave_tree();
    } else if (state_ == FiberState::failed && !config_refused_ && !wanted()) {
      // Its services have changed, so it may do better when they are back.
      state_ = FiberState::pending;
      error_.reset();
    } else if (state_ == FiberState::pending && wanted() &&
               !(parent_ && parent_->stop().stop_requested() && plugin_.apply)) {
      co_await load();
    } else {
      break;
    }
  }
  driving_ = false;
  changed_.notify();
}

Task<> Fiber::settle() {
  return changed_.until([this] { return !driving_; });
}

Task<> Fiber::load() {
  state_ = FiberState::loading;
  context_.reset(new Context(*this, parent_ ? parent_->stop() : Stop()));
  std::vector<void*> services;
  for (Slot* slot : injected_) {
    ++slot->users;
    services.push_back(slot->service);
  }
  if (plugin_.apply) {
    const auto apply = [](Fiber& self, std::span<void* const> injected) -> Task<> {
      co_await self.plugin_.apply(*self.context_, self.config_, injected);
    };
    Result<> applied = co_await attempt(apply(*this, services));
    if (context_->stop().stop_requested()) co_return;
    if (!applied && !error_) error_ = std::move(applied.error());
    if (error_) co_return;
  }
  state_ = FiberState::active;
  refresh_watchers();
}

Task<> Fiber::unload() {
  state_ = FiberState::unloading;
  context_->canceller_.cancel();
  refresh_watchers();
  co_await changed_.until(
      [this] { return std::ranges::all_of(provided_, [](const Slot* slot) { return slot->users == 0; }); });
  co_await context_->unwind();
  context_.reset();
  for (Slot* slot : injected_) {
    --slot->users;
    slot->provider->changed_.notify();
  }
  state_ = error_ ? FiberState::failed : FiberState::pending;
}

void Fiber::leave_tree() {
  for (Slot* slot : std::exchange(injected_, {})) {
    slot->watchers.erase(std::ranges::find(slot->watchers, this));
    kernel_.release_if_unused(*slot);
  }
  place_in_parent_.undo();
  state_ = FiberState::disposed;
  changed_.notify();
}

Task<> Fiber::dispose() {
  const auto alive = shared_from_this();
  disposing_ = true;
  refresh();
  co_await changed_.until([this] { return state_ == FiberState::disposed; });
}

Kernel::Kernel() : root_(std::make_shared<Fiber>(*this, nullptr, Plugin(), Mount{.own_scope = true})) {
  root_->refresh();
}

Kernel::~Kernel() { DSH_ASSERT(root_->state() == FiberState::disposed); }

Task<> Kernel::shutdown() {
  co_await root_->dispose();
  co_await settle();
}

Slot& Kernel::slot(const std::string& id) { return slots_.try_emplace(id, Slot{.id = id}).first->second; }

void Kernel::release_if_unused(const Slot& slot) {
  if (!slot.provider && slot.watchers.empty()) slots_.erase(slots_.find(slot.id));
}

}  // namespace dsh
