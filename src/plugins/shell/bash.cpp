// A new `bash -c` for each command: under the call's policy as `bash-sandbox`, or unconfined as `bash-local`.
#include <algorithm>

#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/settings/settings.h"
#include "plugins/shell/capture.h"

namespace dsh {
namespace {

constexpr size_t max_command_bytes = (128 << 10) - 1;  // The kernel's limit for one argument.

struct Config {
  int timeout_ms = 120'000;
  int max_timeout_ms = 600'000;
  int max_output_bytes = 64'000;
  int64_t max_spill_bytes = 64 << 20;
  int grace_ms = 3000;

  void describe(Fields& fields) {
    fields.optional("timeoutMs", timeout_ms).at_least(1);
    fields.optional("maxTimeoutMs", max_timeout_ms).at_least(1);
    fields.optional("maxOutputBytes", max_output_bytes, "Kept of each stream.").at_least(16);
    fields.optional("maxSpillBytes", max_spill_bytes).at_least(0);
    fields.optional("graceMs", grace_ms, "Between SIGTERM and SIGKILL.").at_least(0);
  }
};

bool sounds_denied(const ShellResult& result) {
  return std::ranges::any_of(
      std::array{"Read-only file system", "Permission denied", "Operation not permitted"}, [&](const char* phrase) {
        return result.err.text.contains(phrase) || (result.exit.exit_code != 0 && result.out.text.contains(phrase));
      });
}

class Bash : public Shell {
 public:
  Bash(Setting<Config> config, bool confined, Subprocess& subprocess, SpillStore& spill, const Launch& launch)
      : config_(std::move(config)), confined_(confined), subprocess_(subprocess), spill_(spill), launch_(launch) {}

  bool ignores_policy() const override { return !confined_; }

  Task<ShellResult> run(ShellRequest request) override {
    if (request.command.size() > max_command_bytes) {
      co_return fail("INVALID_ARGS", "a command can hold at most {} bytes; write it to a file, and run that",
                     max_command_bytes);
    }
    if (!confined_) request.policy.mode = SandboxMode::danger_full_access;
    const auto config = config_.get();
    const auto capture = [&](OutputStream stream) {
      return Capture(static_cast<size_t>(config->max_output_bytes), static_cast<size_t>(config->max_spill_bytes),
                     [&, stream] { return spill_.create(request.session_id, name_of(stream)); });
    };
    Capture out = capture(OutputStream::out);
    Capture err = capture(OutputStream::err);
    const auto on_output = [&](OutputStream stream, std::string_view bytes) {
      (stream == OutputStream::out ? out : err).add(bytes);
      if (request.on_output) request.on_output(stream, bytes);
    };

    const Millis timeout =
        std::min(request.timeout.value_or(Millis(config->timeout_ms)), Millis(config->max_timeout_ms));
    ShellResult result{.timeout_ms = timeout.count()};
    result.exit = co_await subprocess_.run({.argv = {"bash", "-c", "--", request.command},
                                            .cwd = request.workdir,
                                            .env = environment(request.session_id),
                                            .policy = request.policy,
                                            .owner = request.session_id,
                                            .timeout = timeout,
                                            .grace = Millis(config->grace_ms),
                                            .on_output = on_output,
                                            .stop = request.stop});
    result.out = std::move(out).finish();
    result.err = std::move(err).finish();
    if (request.policy.mode != SandboxMode::danger_full_access)
      result.sandbox = {request.policy.mode, sounds_denied(result)};
    co_return result;
  }

 private:
  // Nobody is there to scroll, edit or type.
  std::vector<std::string> environment(const std::string& session_id) const {
    return {"NO_COLOR=1",
            "TERM=dumb",
            "PAGER=cat",
            "GIT_PAGER=cat",
            "EDITOR=false",
            "VISUAL=false",
            "GIT_EDITOR=true",
            "GIT_TERMINAL_PROMPT=0",
            "DSH_SHELL=1",
            "DSH_HOME=" + launch_.home,
            "DSH_SESSION_ID=" + session_id};
  }

  Setting<Config> config_;
  bool confined_;
  Subprocess& subprocess_;
  SpillStore& spill_;
  const Launch& launch_;
};

template <bool Confined>
Result<> apply(Context& ctx, const Config& /*config*/, Subprocess& subprocess, SpillStore& spill, Settings& settings,
               Launch& launch) {
  ctx.provide<Shell, Bash>(DSH_TRY(Setting<Config>::bind(ctx, settings, "shell")), Confined, subprocess, spill, launch);
  return {};
}

}  // namespace

Plugin bash_sandbox_plugin() { return define_plugin<apply<true>>(); }
Plugin bash_local_plugin() { return define_plugin<apply<false>>(); }

}  // namespace dsh
