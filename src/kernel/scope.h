// Scopes form a tree: the process, then presets, then agents. What is registered in a scope applies to it and to
// the scopes below, and is stored in it, so a look-up costs the depth of the tree and not its size.
#pragma once

#include "base/async.h"
#include "base/describe.h"

namespace dsh {

class Context;

// A listener in another process. It gets the payload's data as JSON and, in a waterfall, `next`.
struct ForeignCall {
  Json payload;
  std::string_view scope;
  std::function<Task<Json>()> next;
  Stop stop;
};
struct ForeignListener {
  std::function<void(ForeignCall)> notify;  // For `emit`, which cannot wait.
  std::function<Task<Json>(ForeignCall)> call;
};

struct Listener {
  Context* owner;  // Null once removed.
  int64_t order;
  std::shared_ptr<void> typed;  // The event's listener function, unless foreign.
  ForeignListener foreign;
};
using Listeners = std::shared_ptr<const std::vector<std::shared_ptr<Listener>>>;

class Scope {
 public:
  Scope(const Scope* parent, std::string name) : parent_(parent), name_(std::move(name)) {}

  const Scope* parent() const { return parent_; }
  const std::string& name() const { return name_; }

  void add_listener(std::string_view event, std::shared_ptr<Listener> listener);
  void remove_listener(std::string_view event, const Listener& listener);
  // Those of this scope and its ancestors, in order, as a snapshot. Null if there are none.
  Listeners listeners(std::string_view event) const;
  size_t events_heard() const { return listeners_.size(); }

 private:
  // Each streamed chunk is an event, and this way its look-up compares hardly any text.
  struct ShorterFirst {
    using is_transparent = void;
    bool operator()(std::string_view a, std::string_view b) const {
      return a.size() == b.size() ? a < b : a.size() < b.size();
    }
  };

  const Scope* parent_;
  std::string name_;
  std::map<std::string, Listeners, ShorterFirst> listeners_;
};

}  // namespace dsh
