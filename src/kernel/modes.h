// An event is a struct with a `name`, a `Mode` from this file, and a `describe` that covers its data. Handles such
// as the agent or a `stop` token stay out of `describe`, and so never leave the process.
#pragma once

#include <functional>
#include <optional>

#include "base/task.h"

namespace dsh {

// Listeners are called in order, and cannot suspend.
struct Emit {
  template <class Event>
  using Listener = std::function<void(const Event&)>;
};

template <class Answer>
using Next = std::function<Task<Answer>()>;

// The first listener is outermost. Each may change the event, await `next()`, and change or replace its answer.
template <class T>
struct Waterfall {
  using Answer = T;
  template <class Event>
  using Listener = std::function<Task<T>(Event&, Next<T>)>;
};

// Listeners run at once. All are awaited, and their failures are reported together.
struct Parallel {
  template <class Event>
  using Listener = std::function<Task<>(const Event&)>;
};

// Listeners are awaited in order, until one fails.
struct Serial {
  template <class Event>
  using Listener = std::function<Task<>(const Event&)>;
};

// Listeners are awaited in order, until one answers or fails.
template <class T>
struct Bail {
  using Answer = T;
  template <class Event>
  using Listener = std::function<Task<std::optional<T>>(const Event&)>;
};

template <class Event>
using ListenerOf = typename Event::Mode::template Listener<Event>;
template <class Event>
using AnswerOf = typename Event::Mode::Answer;

}  // namespace dsh
