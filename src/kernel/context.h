// What a running plugin works through. Everything registered here is undone, newest first, when the plugin unloads.
// Use it on the event-loop thread only.
#pragma once

#include <map>

#include "base/yaml.h"
#include "kernel/modes.h"
#include "kernel/scope.h"

namespace dsh {

class Fiber;
class Kernel;
struct Mount;
struct Plugin;

// A service is a class with `static constexpr std::string_view key`.
template <class T>
concept Service = requires { std::string_view(T::key); };

namespace detail {
struct Undo {
  Callback now;
  std::move_only_function<Task<>()> awaited;
};
using Undos = std::map<uint64_t, Undo>;
}  // namespace detail

// Undoes one registration early. Dropping the handle leaves the registration in place.
class Effect {
 public:
  Effect() = default;
  void undo();

 private:
  friend class Context;
  Effect(std::weak_ptr<detail::Undos> undos, uint64_t id) : undos_(std::move(undos)), id_(id) {}

  std::weak_ptr<detail::Undos> undos_;
  uint64_t id_ = 0;
};

struct ListenOptions {
  bool prepend = false;
};

class Context {
 public:
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  Effect defer(Callback undo);
  // The unload awaits this before it undoes anything older.
  void defer_async(std::move_only_function<Task<>()> undo);

  // Makes an object that lives until the unload reaches this point.
  template <class T, class... Args>
  T& own(Args&&... args) {
    auto object = std::make_unique<T>(std::forward<Args>(args)...);
    T& reference = *object;
    defer([object = std::move(object)]() mutable { object.reset(); });
    return reference;
  }

  // Makes a `Provider` and offers it as the service `S` once this plugin is active. A second provider fails to load.
  template <Service S, std::derived_from<S> Provider = S, class... Args>
  Provider& provide(Args&&... args) {
    auto& provider = own<Provider>(std::forward<Args>(args)...);
    publish(S::key, static_cast<S*>(&provider));
    return provider;
  }
  void publish(std::string_view key, void* service);

  // For a service that the plugin does not inject. It may be gone after the next suspension.
  template <Service S>
  S* find() const {
    return static_cast<S*>(find(S::key));
  }
  void* find(std::string_view key) const;

  // Hears the event when it is dispatched in this context's scope, or below.
  template <class Event>
  Effect on(ListenerOf<Event> listener, ListenOptions options = {}) {
    return listen(Event::name, {.typed = std::make_shared<ListenerOf<Event>>(std::move(listener))}, options);
  }
  Effect on_foreign(std::string_view event, ForeignListener listener, ListenOptions options = {});

  // A child plugin. It loads when its services are there, and unloads with this one.
  std::shared_ptr<Fiber> mount(Plugin plugin, Mount mount);
  // An empty child with a scope of its own, below this context's or the named shared one. It is active on return.
  std::shared_ptr<Fiber> open_scope(std::string name, std::string shared_scope = {});

  // Background work, which must end soon after `stop()` fires. A failure becomes a notice.
  void spawn(std::move_only_function<Task<>()> work);
  // Fires when this plugin or an ancestor starts to unload.
  Stop stop() const { return canceller_.token(); }

  // Keeps the plugin from unloading while its code is being called.
  class [[nodiscard]] Hold {
   public:
    explicit Hold(Context& context) : context_(&context) { ++context_->holds_; }
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;
    ~Hold();

   private:
    Context* context_;
  };
  // False once the unload has reached the point where it waits for the last calls to end.
  bool accepts_calls() const { return !draining_; }

  // Tells the user something, through whichever front end there is.
  void notice(std::string message) const;

  Scope& scope() const;
  const std::string& label() const;
  // The plugin's config as written, with the place of each key.
  const Document& raw_config() const;

 private:
  friend class Fiber;
  Context(Fiber& fiber, const Stop& parent_stop);

  Effect add_undo(detail::Undo undo);
  Effect listen(std::string_view event, Listener listener, ListenOptions options);
  Task<> unwind();

  Fiber& fiber_;
  Canceller canceller_;
  std::shared_ptr<detail::Undos> undos_ = std::make_shared<detail::Undos>();
  TaskScope tasks_;
  size_t holds_ = 0;
  bool draining_ = false;
  Condition released_;
};

struct Notice {
  static constexpr std::string_view name = "notice";
  using Mode = Emit;

  std::string message;

  void describe(Fields& fields) { fields.required("message", message); }
};

}  // namespace dsh
