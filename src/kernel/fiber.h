// A fiber is one mounted plugin. The kernel loads and unloads it as its services come and go.
#pragma once

#include "kernel/plugin.h"

namespace dsh {

enum class FiberState : uint8_t { pending, loading, active, failed, disposed, unloading };
constexpr auto names_of(FiberState /*tag*/) {
  return std::to_array<std::string_view>({"pending", "loading", "active", "failed", "disposed", "unloading"});
}

namespace detail {

// One service key in one realm.
struct Slot {
  std::string id;
  void* service = nullptr;
  Fiber* provider = nullptr;
  std::vector<Fiber*> watchers;  // The fibers that inject it.
  size_t users = 0;              // Those of them that are loaded now.

  bool available() const;
};

}  // namespace detail

class Fiber : public std::enable_shared_from_this<Fiber> {
 public:
  // Use Context::mount.
  Fiber(Kernel& kernel, Context* parent, Plugin plugin, Mount mount);

  FiberState state() const { return state_; }
  const std::optional<Error>& error() const { return error_; }
  // Whether the error lies in the config, so that the plugin never ran.
  bool config_refused() const { return config_refused_; }
  std::vector<std::string> missing_services() const;
  // The keys that it has offered, also in vain.
  const std::vector<std::string>& offered_services() const { return offered_; }
  const Plugin& plugin() const { return plugin_; }
  // Only while it is loaded.
  Context& context() const { return *context_; }

  // Ends when it is neither loading nor unloading.
  Task<> settle();
  // Unloads it for good: first the plugins that use its services, then its own work, then its effects.
  Task<> dispose();

 private:
  friend class Context;
  friend class Kernel;

  std::string slot_id(std::string_view key) const;
  void publish(std::string_view key, void* service);
  void* find(std::string_view key) const;

  bool wanted() const;
  void refresh();
  void refresh_watchers();
  Task<> drive();
  Task<> load();
  Task<> unload();
  void leave_tree();

  Kernel& kernel_;
  Context* parent_;
  Plugin plugin_;
  Mount mount_;
  AnyValue config_;
  std::optional<Scope> own_scope_;
  Scope* scope_;
  Effect place_in_parent_;
  std::vector<detail::Slot*> injected_;
  std::vector<detail::Slot*> provided_;
  std::vector<std::string> offered_;
  std::unique_ptr<Context> context_;
  FiberState state_ = FiberState::pending;
  std::optional<Error> error_;
  bool config_refused_ = false;
  bool disposing_ = false;
  bool driving_ = false;
  Condition changed_;
};

class Kernel {
 public:
  Kernel();
  ~Kernel();

  Context& root() const { return root_->context(); }
  // Ends when no plugin is loading or unloading.
  Task<> settle(Stop stop = {}) { return drivers_.join(std::move(stop)); }
  // Unloads everything. Required before destruction.
  Task<> shutdown();

  // How many service keys are provided or awaited.
  size_t slots_in_use() const { return slots_.size(); }

 private:
  friend class Context;
  friend class Fiber;

  int64_t next_serial() { return ++serial_; }
  detail::Slot& slot(const std::string& id);
  void release_if_unused(const detail::Slot& slot);

  int64_t serial_ = 0;
  StringMap<detail::Slot> slots_;
  StringMap<Scope> shared_scopes_;
  TaskScope drivers_;
  std::shared_ptr<Fiber> root_;
};

}  // namespace dsh
