// A plugin is a function. Its parameters say what it needs:
//
//   void apply(Context& ctx, const GreeterConfig& config, Tools& tools) { ... }
//   Plugin greeter() { return define_plugin<apply>(); }
//
// A described struct is its config, checked before anything starts. Each service is injected: the function runs
// once all are there, and the plugin unloads before any goes. So both stay valid for as long as the plugin is
// loaded. The function returns void, Result<> or Task<>.
#pragma once

#include "kernel/context.h"

namespace dsh {

struct Plugin {
  std::vector<std::string> inject;
  Result<AnyValue> (*read_config)(const Document&) = nullptr;
  // `services` follows the order of `inject`.
  std::function<Task<>(Context& ctx, const AnyValue& config, std::span<void* const> services)> apply;
  // Whether the rest may start without it. Only plugins whose absence takes abilities away should say so.
  bool optional = false;
  // For the reference docs.
  JsonObject (*config_schema)() = nullptr;
  std::vector<std::string_view> finds;
};

// How one instance of a plugin is placed in the tree.
struct Mount {
  std::string label;
  Document config;
  std::vector<std::string> inject;  // Further services to wait for.
  // Service key to realm. In and below this plugin, the key means that realm's service. An empty name is private.
  StringMap<std::string> isolate;
  // Places it in the kernel's scope of this name, instead of its parent's. That scope lasts as long as the kernel.
  std::string shared_scope;
  bool own_scope = false;
};

struct PluginTraits {
  bool optional = false;
  std::vector<std::string_view> finds;  // The services that it uses if they are there, through `Context::find`.
};

namespace detail {

template <class... Params>
struct ConfigAmong {
  using Type = Nothing;
};
template <class First, class... Rest>
struct ConfigAmong<First, Rest...> {
  using Type = std::conditional_t<Service<First>, typename ConfigAmong<Rest...>::Type, First>;
};

template <class Param>
Param& argument(const AnyValue& config, std::span<void* const>& services) {
  if constexpr (Service<std::remove_const_t<Param>>) {
    return *static_cast<Param*>(std::exchange(services, services.subspan(1)).front());
  } else {
    return *config.get<std::remove_const_t<Param>>();
  }
}

template <class Outcome, class... Params>
Task<> call(Outcome (*apply)(Context&, Params&...), std::tuple<Context&, Params&...> arguments) {
  if constexpr (std::is_void_v<Outcome>) {
    co_return std::apply(apply, arguments);
  } else {
    co_await std::apply(apply, arguments);
  }
}

template <class Outcome, class... Params>
Plugin deduce_plugin(Outcome (*apply)(Context&, Params&...)) {
  using Config = typename ConfigAmong<std::remove_const_t<Params>...>::Type;
  Plugin plugin;
  [[maybe_unused]] const auto inject = [&]<class Param> {
    if constexpr (Service<Param>) plugin.inject.emplace_back(Param::key);
  };
  (inject.template operator()<std::remove_const_t<Params>>(), ...);
  plugin.read_config = [](const Document& raw) -> Result<AnyValue> {
    return AnyValue::of(DSH_TRY(raw.read<Config>()));
  };
  plugin.config_schema = &CodecFor<Config>::schema;
  plugin.apply = [apply](Context& ctx, [[maybe_unused]] const AnyValue& config,
                         [[maybe_unused]] std::span<void* const> services) {
    return call(apply, std::tuple<Context&, Params&...>{ctx, argument<Params>(config, services)...});
  };
  return plugin;
}

}  // namespace detail

template <auto Apply>
Plugin define_plugin(PluginTraits traits = {}) {
  Plugin plugin = detail::deduce_plugin(Apply);
  plugin.optional = traits.optional;
  plugin.finds = std::move(traits.finds);
  return plugin;
}

}  // namespace dsh
