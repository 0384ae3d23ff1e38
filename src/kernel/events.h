// Dispatching events. The listeners of `scope` and of its ancestors hear them. The caller keeps the scope and the
// event alive until the dispatch ends; the kernel keeps each listener's plugin loaded while it runs.
#pragma once

#include "kernel/context.h"

namespace dsh {
namespace detail {

inline bool is_live(const Listener& listener) { return listener.owner && listener.owner->accepts_calls(); }

template <class Event>
const ListenerOf<Event>& typed(const Listener& listener) {
  return *static_cast<const ListenerOf<Event>*>(listener.typed.get());
}

template <class Event>
ForeignCall foreign_call(const Scope& scope, const Event& event) {
  ForeignCall call{.payload = to_json(event), .scope = scope.name()};
  if constexpr (requires { event.stop; }) call.stop = event.stop;
  return call;
}

// The parts that do not depend on the event's type.
using Visit = std::function<Task<bool>(const Listener&)>;
void report_listener_failure(const Listener& listener, std::string_view event);
Task<> visit_in_order(Listeners listeners, Visit until_true);
Task<> visit_at_once(Listeners listeners, Visit visit);

template <class Event>
Task<bool> await_listener(const Listener& listener, const Scope& scope, const Event& event) {
  if (listener.typed) {
    co_await typed<Event>(listener)(event);
  } else {
    co_await listener.foreign.call(foreign_call(scope, event));
  }
  co_return false;
}

template <class Answer>
Task<Json> answer_as_json(Next<Answer> next) {
  co_return to_json(co_await next());
}

template <class Event>
Task<AnswerOf<Event>> fall(const Scope& scope, Event& event, Listeners listeners, size_t index,
                           const Next<AnswerOf<Event>>& last) {
  using Answer = AnswerOf<Event>;
  while (listeners && index < listeners->size() && !is_live(*(*listeners)[index])) ++index;
  if (!listeners || index == listeners->size()) co_return co_await last();

  const Listener& listener = *(*listeners)[index];
  const Context::Hold hold(*listener.owner);
  const Next<Answer> next = [&] { return fall(scope, event, listeners, index + 1, last); };
  if (listener.typed) co_return co_await typed<Event>(listener)(event, next);

  ForeignCall call = foreign_call(scope, event);
  call.next = [&] { return answer_as_json(next); };
  co_return co_await from_json<Answer>(co_await listener.foreign.call(std::move(call)));
}

}  // namespace detail

template <class Event>
  requires std::same_as<typename Event::Mode, Emit>
void emit(const Scope& scope, const Event& event) {
  const Listeners listeners = scope.listeners(Event::name);
  if (!listeners) return;
  for (const auto& listener : *listeners) {
    if (!detail::is_live(*listener)) continue;
    const Context::Hold hold(*listener->owner);
    try {
      listener->typed ? detail::typed<Event> (*listener)(event)
                      : listener->foreign.notify(detail::foreign_call(scope, event));
    } catch (...) {
      detail::report_listener_failure(*listener, Event::name);
    }
  }
}

// `last` is the default behaviour, reached when every listener calls `next`.
template <class Event>
  requires std::same_as<typename Event::Mode, Waterfall<AnswerOf<Event>>>
Task<AnswerOf<Event>> waterfall(const Scope& scope, Event& event, Next<AnswerOf<Event>> last) {
  co_return co_await detail::fall(scope, event, scope.listeners(Event::name), 0, last);
}

template <class Event>
  requires std::same_as<typename Event::Mode, Parallel>
Task<> parallel(const Scope& scope, const Event& event) {
  return detail::visit_at_once(scope.listeners(Event::name), [&](const Listener& listener) {
    return detail::await_listener(listener, scope, event);
  });
}

template <class Event>
  requires std::same_as<typename Event::Mode, Serial>
Task<> serial(const Scope& scope, const Event& event) {
  return detail::visit_in_order(scope.listeners(Event::name), [&](const Listener& listener) {
    return detail::await_listener(listener, scope, event);
  });
}

template <class Event>
  requires std::same_as<typename Event::Mode, Bail<AnswerOf<Event>>>
Task<std::optional<AnswerOf<Event>>> bail(const Scope& scope, const Event& event) {
  std::optional<AnswerOf<Event>> answer;
  co_await detail::visit_in_order(scope.listeners(Event::name), [&](const Listener& listener) -> Task<bool> {
    if (listener.typed) {
      answer = co_await detail::typed<Event>(listener)(event);
    } else {
      answer = co_await from_json<decltype(answer)>(co_await listener.foreign.call(detail::foreign_call(scope, event)));
    }
    co_return answer.has_value();
  });
  co_return answer;
}

}  // namespace dsh
