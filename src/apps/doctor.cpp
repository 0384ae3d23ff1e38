// `dsh doctor`: says what is wrong with a profile on this machine. It sends nothing over the network.
#include "apps/apps.h"
#include "apps/sandbox_options.h"
#include "kernel/launch.h"
#include "kernel/loader.h"
#include "plugins/agent/agents.h"
#include "plugins/fs/fs.h"
#include "plugins/llm/llm.h"
#include "plugins/permissions/permission_presets.h"
#include "plugins/permissions/permissions.h"
#include "plugins/shell/shell.h"

namespace dsh {
namespace {

class Checkup {
 public:
  Checkup(const Context& ctx, const Launch& launch) : ctx_(ctx), launch_(launch) {}

  Task<int> run(const Loader& loader, Stop stop) {
    report_ = fmt::format("dsh-cpp {}, profile {}, home {}\n", launch_.version, launch_.profile, launch_.home);
    report_ += "\nPlugins\n";
    check_plugins(loader);
    report_ += "\nModel\n";
    note_failure(co_await attempt(check_model()));
    report_ += "\nSandbox\n";
    note_failure(co_await attempt(check_sandbox(std::move(stop))));
    // Rules that cannot be read deny every call.
    if (auto* permissions = ctx_.find<Permissions>()) {
      if (const auto listed = permissions->manage("list", launch_.cwd, nullptr); !listed)
        note_failure(Failed(listed.error()));
    }
    co_await print_text(report_);
    co_return healthy_ ? 0 : 1;
  }

 private:
  void add(std::string_view label, std::string_view text) { report_ += fmt::format("  {:<9} {}\n", label, text); }

  void note_failure(const Result<>& outcome) {
    if (outcome) return;
    healthy_ = false;
    add("PROBLEM", fmt::format("{}: {}", outcome.error().code, outcome.error().message));
  }

  void check_plugins(const Loader& loader) {
    const std::vector<RowStatus> rows = loader.report();
    add("ok", fmt::format("{} of {} rows are active",
                          std::ranges::count(rows, RowStatus::Kind::active, &RowStatus::kind), rows.size()));
    for (const RowStatus& row : rows) {
      if (row.kind == RowStatus::Kind::active) continue;
      healthy_ = healthy_ && row.kind != RowStatus::Kind::fatal;
      add(row.kind == RowStatus::Kind::fatal ? "PROBLEM" : "inactive", fmt::format("{}: {}", row.id, row.reason));
    }
  }

  Task<> check_model() {
    const auto* llm = ctx_.find<Llm>();
    const auto* default_model = ctx_.find<DefaultModel>();
    if (!llm || !default_model) co_return co_await fail("MISSING_SERVICE", "llm or agentDefaultModel is not active");
    const CallConfig model = default_model->get();
    add("model", fmt::format("{}/{}", model.provider, model.model));
    note_failure(co_await attempt(check_route(*llm, model.provider, "ok")));
    for (const std::string& route : llm->providers(ctx_.scope())) {
      if (route != model.provider) std::ignore = co_await attempt(check_route(*llm, route, "also"));
    }
  }

  Task<> check_route(const Llm& llm, std::string route, std::string_view label) {
    const std::string where = co_await llm.check(ctx_.scope(), route);
    add(label, label == "ok" ? where : fmt::format("{}: {}", route, where));
  }

  template <class Seam>
  void note_if_unconfined() {
    if (const auto* provider = ctx_.find<Seam>(); provider && provider->ignores_policy())
      add("gap", fmt::format("the {} provider works outside the sandbox, so none of this binds it", Seam::key));
  }

  Task<> check_sandbox(Stop stop) {
    auto* sandbox = ctx_.find<Sandbox>();
    const auto* policies = ctx_.find<SandboxPolicy>();
    if (!sandbox || !policies) co_return co_await fail("MISSING_SERVICE", "sandbox or sandboxPolicy is not active");
    const Policy policy = policy_for_new_session(ctx_, *policies, launch_.cwd);
    add("mode", name_of(policy.mode));
    const Confined confined = co_await sandbox->confine(policy, {});
    add("backend", fmt::format("{}{}", confined.backend, confined.gaps.empty() ? "" : " (partial)"));
    for (const std::string& guarantee : confined.enforced) add("enforced", guarantee);
    for (const std::string& gap : confined.gaps) add("gap", gap);
    note_if_unconfined<Shell>();
    note_if_unconfined<Fs>();
    for (const std::string& freedom : confined.open) add("open", freedom);
    for (const char* program : {"bash", "rg"}) {
      auto* subprocess = ctx_.find<Subprocess>();
      if (!subprocess) break;
      const ProcessExit exit = co_await subprocess->run(
          {.argv = {program, "--version"}, .cwd = launch_.cwd, .policy = policy, .stop = stop});
      if (exit.exit_code != 0) co_await fail("SANDBOX_UNAVAILABLE", "{} does not run in it", program);
      add("ok", fmt::format("{} runs in it", program));
    }
  }

  const Context& ctx_;
  const Launch& launch_;
  std::string report_;
  bool healthy_ = true;
};

Result<> apply(Context& ctx, Apps& apps, Loader& loader, Launch& launch) {
  const auto run = [&](std::vector<std::string> args, Stop stop) -> Task<int> {
    CommandLine line(
        "Usage: dsh doctor [--profile NAME] [--patch FILE]...\n\nChecks the plugins, the key and endpoint, and the "
        "sandbox. Exits with 1 if it finds a problem.");
    SandboxOptions options;
    options.declare(line);
    const auto words = co_await line.parse(std::move(args));
    if (!words) co_return 0;
    if (!words->empty()) co_return fail("USAGE", "doctor takes no arguments");
    co_await options.apply(ctx);
    Checkup checkup(ctx, launch);
    co_return co_await checkup.run(loader, std::move(stop));
  };
  DSH_TRY(apps.registry.add(ctx, "doctor", {.run = run, .runs_despite_faults = true}));
  return {};
}

}  // namespace

Plugin doctor_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
