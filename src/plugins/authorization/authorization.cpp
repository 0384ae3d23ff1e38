#include "plugins/authorization/authorization.h"

#include "kernel/plugin.h"

namespace dsh {

Task<> Authorization::run(const Scope& scope, std::string method, SignIn sign_in) const {
  const auto flow = flows_.find(scope, method);
  if (!flow) {
    std::string known;
    for (const auto& [name, other] : flows_.visible(scope))
      known += fmt::format("\n  {}: {}", name, other->value.description);
    co_return co_await fail("UNKNOWN_METHOD", "there is no such way to sign in. The methods are:{}", known);
  }
  const Context::Hold hold(*flow->owner);
  co_await flow->value.run(sign_in);
}

namespace {
void apply(Context& ctx) { ctx.provide<Authorization>(); }
}  // namespace

Plugin authorization_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
