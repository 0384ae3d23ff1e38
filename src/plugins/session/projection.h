// A projection is a described struct that folds a session's events, one at a time:
//
//   struct CallCount {
//     static constexpr std::string_view key = "call-count/1";  // A new number discards the cached states.
//     int calls = 0;
//
//     void apply(const SessionEvent& event) { calls += event.as<logged::ToolCall>() ? 1 : 0; }
//     void describe(Fields& fields) { fields.required("calls", calls); }
//   };
//
// `apply` must depend on the events alone. It gets the streamed chunks, which are most events, only if the struct has
// `static constexpr bool sees_chunks = true`.
#pragma once

#include "plugins/session/event.h"

namespace dsh {

struct ProjectionType {
  std::string_view key;
  std::shared_ptr<void> (*make)();
  void (*apply)(void* state, const SessionEvent& event);
  const Codec* codec;
  bool sees_chunks;
};

template <Described State>
inline constexpr ProjectionType projection_of{
    State::key, [] { return std::shared_ptr<void>(std::make_shared<State>()); },
    [](void* state, const SessionEvent& event) { static_cast<State*>(state)->apply(event); }, &codec_of<State>,
    requires {requires State::sees_chunks;
}  // namespace dsh
,
}
;

// The states of several projections of one log.
class Projections {
 public:
  void add(const ProjectionType& type) { states_.push_back({&type, type.make()}); }
  void adopt(Projections other);
  void remove(const ProjectionType& type);

  void* find(const ProjectionType& type) const;
  template <class State>
  const State& get() const {
    return *static_cast<const State*>(find(projection_of<State>));
  }

  void apply(const SessionEvent& event);

  std::string to_cache() const;
  // Takes the states that the cache has. Removes the others, and returns them.
  Projections load_cache(std::string_view cache);
  bool empty() const { return states_.empty(); }

 private:
  struct Entry {
    const ProjectionType* type;
    std::shared_ptr<void> state;
  };
  std::vector<Entry> states_;
};

}  // namespace dsh
