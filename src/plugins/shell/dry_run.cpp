// A shell that runs nothing, for seeing which commands a model would run.
#include "kernel/plugin.h"
#include "plugins/shell/shell.h"

namespace dsh {
namespace {

class DryRun : public Shell {
 public:
  Task<ShellResult> run(ShellRequest request) override {
    co_return {.exit = {.exit_code = 0},
               .out = {fmt::format("[dry run: not executed in {}]\n{}", request.workdir, request.command)}};
  }
};

void apply(Context& ctx) { ctx.provide<Shell, DryRun>(); }

}  // namespace

Plugin shell_dry_run_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
