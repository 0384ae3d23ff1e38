// A lock for tasks, granted in the order of asking.
#pragma once

#include <list>

#include "base/async.h"

namespace dsh {

// Make it with `std::make_shared`: each pass keeps it alive.
class Turnstile : public std::enable_shared_from_this<Turnstile> {
 public:
  // The next in line goes on when this is destroyed or reset.
  using Pass = std::shared_ptr<void>;

  Task<Pass> enter(Stop stop = {}) {
    const auto place = line_.emplace(line_.end());
    Pass pass(nullptr, [self = shared_from_this(), place](void* /*null*/) {
      self->line_.erase(place);
      if (!self->line_.empty()) self->line_.front().notify();
    });
    co_await place->until([&] { return place == line_.begin(); }, std::move(stop));
    co_return pass;
  }

 private:
  std::list<Condition> line_;
};

}  // namespace dsh
