// The two providers whose children run in this process, on the same loop as their parent.
#include "kernel/plugin.h"
#include "plugins/subagents/provider.h"

namespace dsh {
namespace {

template <bool Forks>
struct Config {
  std::string provider_name = Forks ? "fork" : "spawn";

  void describe(Fields& fields) { fields.optional("providerName", provider_name, "By which a tool's row names it."); }
};

template <bool Forks>
Result<> apply(Context& ctx, const Config<Forks>& config, SubagentProviders& providers) {
  return providers.add(ctx, config.provider_name, {.forks = Forks});
}

}  // namespace

Plugin subagent_spawn_in_process_plugin() { return define_plugin<apply<false>>({.optional = true}); }
Plugin subagent_fork_in_process_plugin() { return define_plugin<apply<true>>({.optional = true}); }

}  // namespace dsh
