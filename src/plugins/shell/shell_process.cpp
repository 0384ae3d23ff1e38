// A new shell for each command: under the call's policy as `bash-sandbox` or `pwsh-sandbox`, or unconfined as
// `bash-local` or `pwsh-local`.
#include <algorithm>

#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/settings/settings.h"
#include "plugins/shell/dialect.h"
#include "plugins/shell/shell.h"

namespace dsh {
namespace {

constexpr size_t max_command_bytes = (128 << 10) - 1;  // The kernel's limit for one argument.

struct Config {
  int timeout_ms = 120'000;
  int max_timeout_ms = 600'000;
  int max_output_bytes = 48'000;
  int64_t max_spill_bytes = 64 << 20;
  int grace_ms = 3000;

  void describe(Fields& fields) {
    fields.optional("timeoutMs", timeout_ms, "For a call that names none.").at_least(1);
    fields.optional("maxTimeoutMs", max_timeout_ms, "Caps a call's own.").at_least(1);
    fields.optional("maxOutputBytes", max_output_bytes, "Kept of each stream.").at_least(16);
    fields.optional("maxSpillBytes", max_spill_bytes, "Saved of each stream.").at_least(0);
    fields.optional("graceMs", grace_ms, "Between SIGTERM and SIGKILL.").at_least(0);
  }
};

struct PwshConfig : Config {
  std::string path = "pwsh";

  void describe(Fields& fields) {
    Config::describe(fields);
    fields.optional("pwshPath", path, "The program; looked up in PATH unless it has a slash.");
  }
};

bool sounds_denied(const ShellResult& result) {
  return std::ranges::any_of(
      std::array{"Read-only file system", "Permission denied", "Operation not permitted", "Device or resource busy"},
      [&](const char* phrase) {
        return result.err.text.contains(phrase) || (result.exit.exit_code != 0 && result.out.text.contains(phrase));
      });
}

class ShellProcess : public Shell {
 public:
  using CurrentConfig = std::function<std::shared_ptr<const Config>()>;

  ShellProcess(Dialect dialect, CurrentConfig config, bool confined, Subprocess& subprocess, SpillStore& spill,
               const Launch& launch)
      : dialect_(std::move(dialect)),
        config_(std::move(config)),
        confined_(confined),
        subprocess_(subprocess),
        spill_(spill),
        launch_(launch) {}

  std::string_view dialect() const override { return dialect_.name; }
  bool ignores_policy() const override { return !confined_; }

  Task<ShellResult> run(ShellRequest request) override {
    std::vector<std::string> argv = dialect_.argv_for(request.command);
    if (argv.back().size() > max_command_bytes) {
      co_return fail("INVALID_ARGS", "a command can hold at most {} bytes; write it to a file, and run that",
                     max_command_bytes);
    }
    if (!confined_) request.policy.mode = SandboxMode::danger_full_access;
    const auto config = config_();
    const auto capture = [&](OutputStream stream) {
      return Capture(static_cast<size_t>(config->max_output_bytes), static_cast<size_t>(config->max_spill_bytes),
                     [&, stream] { return spill_.create(request.session_id, name_of(stream)); });
    };
    Capture out = capture(OutputStream::out);
    Capture err = capture(OutputStream::err);
    const auto on_output = [&](OutputStream stream, std::string_view bytes) {
      if (!request.in_background.stop_requested()) (stream == OutputStream::out ? out : err).add(bytes);
      if (request.on_output) request.on_output(stream, bytes);
    };

    const Millis timeout =
        std::min(request.timeout.value_or(Millis(config->timeout_ms)), Millis(config->max_timeout_ms));
    ShellResult result{.timeout_ms = timeout.count()};
    result.exit = co_await subprocess_.run({.argv = std::move(argv),
                                            .cwd = request.workdir,
                                            .env = unattended_environment(launch_, request.session_id),
                                            .policy = request.policy,
                                            .owner = request.session_id,
                                            .timeout = timeout,
                                            .grace = Millis(config->grace_ms),
                                            .on_output = on_output,
                                            .stop = request.stop,
                                            .lift_timeout = request.in_background});
    result.out = std::move(out).finish();
    result.err = std::move(err).finish();
    if (request.policy.mode != SandboxMode::danger_full_access)
      result.sandbox = {request.policy.mode, sounds_denied(result)};
    co_return result;
  }

 private:
  Dialect dialect_;
  CurrentConfig config_;
  bool confined_;
  Subprocess& subprocess_;
  SpillStore& spill_;
  const Launch& launch_;
};

Dialect dialect_of(const Config& /*config*/) { return Dialect::bash(); }
Dialect dialect_of(const PwshConfig& config) { return Dialect::pwsh(config.path); }

template <class RowConfig, bool Confined>
Result<> apply(Context& ctx, const RowConfig& /*config*/, Subprocess& subprocess, SpillStore& spill, Settings& settings,
               Launch& launch) {
  auto& setting = ctx.own<Setting<RowConfig>>(DSH_TRY(Setting<RowConfig>::bind(ctx, settings, "shell")));
  ctx.provide<Shell, ShellProcess>(
      dialect_of(*setting.get()), [&setting] { return setting.get(); }, Confined, subprocess, spill, launch);
  return {};
}

}  // namespace

Plugin bash_sandbox_plugin() { return define_plugin<apply<Config, true>>(); }
Plugin bash_local_plugin() { return define_plugin<apply<Config, false>>(); }
Plugin pwsh_sandbox_plugin() { return define_plugin<apply<PwshConfig, true>>(); }
Plugin pwsh_local_plugin() { return define_plugin<apply<PwshConfig, false>>(); }

}  // namespace dsh
