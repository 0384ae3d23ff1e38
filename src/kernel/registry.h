// Named entries that plugins add in scopes. A nearer scope's entry shadows a farther one's, and a scope can
// restrict what it inherits. Services such as the tool registry are built on this.
#pragma once

#include <algorithm>
#include <list>
#include <unordered_map>

#include "kernel/context.h"

namespace dsh {

template <class T>
class Registry {
 public:
  struct Entry {
    T value;
    Context* owner;  // Take a Context::Hold on it before suspending in the entry's code.
  };
  using Found = std::shared_ptr<const Entry>;
  using Filter = std::function<bool(std::string_view name)>;

  // `kind` names the entries in errors. `on_change` is called after each change.
  explicit Registry(
      std::string_view kind, std::function<void()> on_change = [] {})
      : kind_(kind), on_change_(std::move(on_change)) {}

  // `ctx` must unload before the registry does, as it will if it injects the registry's service.
  Result<Effect> add(Context& ctx, std::string name, T value) {
    const Scope* scope = &ctx.scope();
    const auto [place, added] =
        layers_[scope].entries.try_emplace(name, std::make_shared<Entry>(std::move(value), &ctx));
    if (!added)
      return fail("DUPLICATE_NAME", "the {} \"{}\" is already registered by {}", kind_, name,
                  place->second->owner->label());
    return undo_with(ctx, [place](Layer& layer) { layer.entries.erase(place); });
  }

  // Hides the inherited entries that `allowed` turns down, from `ctx`'s scope and those below.
  Effect restrict(Context& ctx, Filter allowed) {
    auto& filters = layers_[&ctx.scope()].filters;
    const auto place = filters.insert(filters.end(), std::move(allowed));
    return undo_with(ctx, [place](Layer& layer) { layer.filters.erase(place); });
  }

  Found find(const Scope& from, std::string_view name) const {
    for (const Scope* scope = &from; scope; scope = scope->parent()) {
      const auto layer = layers_.find(scope);
      if (layer == layers_.end()) continue;
      const auto& [entries, filters] = layer->second;
      if (const auto entry = entries.find(name); entry != entries.end()) {
        return entry->second->owner->accepts_calls() ? entry->second : nullptr;
      }
      if (!std::ranges::all_of(filters, [&](const Filter& allowed) { return allowed(name); })) break;
    }
    return nullptr;
  }

  // What `from` sees, by name.
  StringMap<Found> visible(const Scope& from) const {
    StringMap<Found> all;
    for (const Scope* scope = &from; scope; scope = scope->parent()) {
      const auto layer = layers_.find(scope);
      if (layer == layers_.end()) continue;
      for (const auto& [name, entry] : layer->second.entries) {
        if (find(from, name) == entry) all.emplace(name, entry);
      }
    }
    return all;
  }

  // Scopes with the same result here see the same entries, so it can key a cache that `on_change` clears.
  const Scope* nearest_layer(const Scope& from) const {
    const Scope* scope = &from;
    while (scope && !layers_.contains(scope)) scope = scope->parent();
    return scope;
  }

  bool empty() const { return layers_.empty(); }

 private:
  struct Layer {
    StringMap<Found> entries;
    std::list<Filter> filters;
  };

  Effect undo_with(Context& ctx, std::function<void(Layer&)> remove) {
    Effect effect = ctx.defer([this, scope = &ctx.scope(), remove = std::move(remove)] {
      Layer& layer = layers_.at(scope);
      remove(layer);
      if (layer.entries.empty() && layer.filters.empty()) layers_.erase(scope);
      on_change_();
    });
    on_change_();
    return effect;
  }

  std::string_view kind_;
  std::function<void()> on_change_;
  std::unordered_map<const Scope*, Layer> layers_;
};

}  // namespace dsh
