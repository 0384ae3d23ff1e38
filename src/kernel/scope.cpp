#include "kernel/scope.h"

#include <algorithm>

namespace dsh {
namespace {

using List = std::vector<std::shared_ptr<Listener>>;

Listeners merged(const List& first, const List& second) {
  auto all = std::make_shared<List>();
  const auto order = [](const auto& listener) { return listener->order; };
  std::ranges::merge(first, second, std::back_inserter(*all), {}, order, order);
  return all;
}

}  // namespace

void Scope::add_listener(std::string_view event, std::shared_ptr<Listener> listener) {
  Listeners& list = listeners_[std::string(event)];
  list = merged(list ? *list : List(), {std::move(listener)});
}

void Scope::remove_listener(std::string_view event, const Listener& listener) {
  const auto entry = listeners_.find(event);
  auto rest = std::make_shared<List>(*entry->second);
  std::erase_if(*rest, [&](const auto& other) { return other.get() == &listener; });
  entry->second = rest;
  if (rest->empty()) listeners_.erase(entry);
}

Listeners Scope::listeners(std::string_view event) const {
  Listeners all;
  for (const Scope* scope = this; scope; scope = scope->parent_) {
    if (const auto own = scope->listeners_.find(event); own != scope->listeners_.end()) {
      all = all ? merged(*all, *own->second) : own->second;
    }
  }
  return all;
}

}  // namespace dsh
