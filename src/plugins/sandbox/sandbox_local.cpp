// Confinement on this machine: bubblewrap plus Landlock and seccomp, or the last two alone.
#include <algorithm>

#include "base/os/confine.h"
#include "base/os/file.h"
#include "base/os/process.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/credentials/credentials.h"
#include "plugins/sandbox/environment.h"
#include "plugins/sandbox/layout.h"
#include "plugins/sandbox/tool_caches.h"

namespace dsh {
namespace {

using Words = std::vector<std::string>;

// In the user's home, parted by spaces.
constexpr std::string_view secret_stores =
    ".ssh .gnupg .password-store .local/share/keyrings .netrc .git-credentials .config/git/credentials .pgpass "
    ".aws .azure .oci .kube .docker .config/gcloud .config/gh .config/glab-cli .config/op .config/rclone "
    ".vault-token .terraform.d/credentials.tfrc.json .pypirc .npmrc .gem/credentials .cargo/credentials "
    ".cargo/credentials.toml .cache/huggingface/token .mozilla .config/google-chrome .config/chromium "
    ".claude/.credentials.json .codex/auth.json .dsh .dsh-cpp";

enum class Backend : uint8_t { automatic, bubblewrap, landlock };
constexpr auto names_of(Backend /*tag*/) { return std::to_array<std::string_view>({"auto", "bubblewrap", "landlock"}); }

struct Config {
  Backend backend = Backend::automatic;
  std::string bubblewrap_path = "/usr/bin/bwrap";
  int max_landlock_abi = 1000;
  int probe_timeout_ms = 5000;
  Words hide;
  Words unhide;
  Words keep_env;
  bool unix_sockets = false;

  void describe(Fields& fields) {
    fields.optional("backend", backend);
    fields.optional("bubblewrapPath", bubblewrap_path, "Never looked up in PATH, which may lead into the workspace.");
    fields.optional("maxLandlockAbi", max_landlock_abi, "Behave as on an older kernel.").at_least(0);
    fields.optional("probeTimeoutMs", probe_timeout_ms).at_least(1);
    fields.sparse("hide", hide, "Further paths to hide, absolute or relative to the user's home.");
    fields.sparse("unhide", unhide, "Built-in stores of secrets to leave readable, such as .npmrc.");
    fields.sparse("keepEnv", keep_env, "Variables, such as CARGO_HOME, that are not pointed at the tool cache.");
    fields.sparse("unixSockets", unix_sockets, "With Landlock alone below ABI 9: allow Unix sockets, the host's too.");
  }
};

std::string identities_of(const Words& paths) {
  std::string identities;
  for (const std::string& path : paths) identities.append(os::identity_of(path)) += ' ';
  return identities;
}

class LocalSandbox : public Sandbox {
 public:
  LocalSandbox(Context& ctx, const Config& config, const Launch& launch)
      : ctx_(ctx), config_(config), launch_(launch) {}

  Task<Confined> confine(Policy policy, Words argv) override {
    if (policy.mode == SandboxMode::danger_full_access)
      co_return {std::move(argv), "none", {}, {}, {"everything that the user may do"}};
    const Backend backend = co_await choose_backend();
    // What does not exist yet can be neither hidden nor revealed.
    co_await os::make_private_directories(launch_.spill_folder());
    const Words secrets = paths_to_hide();
    const std::string cache = tool_cache_for(launch_.home, policy.workspace);
    if (policy.mode == SandboxMode::workspace_write) co_await os::make_private_directories(cache);

    // Taken before the mounts are, so that a change in between shows.
    Words pinned = secrets;
    pinned.push_back(policy.workspace);
    if (policy.mode == SandboxMode::workspace_write) pinned.push_back(cache);
    std::string footing = identities_of(pinned);
    const Layout layout = co_await layout_for(policy, backend, secrets, cache);
    Confined confined = report(backend, layout, policy);
    confined.guarded = layout.guarded;
    const Words mounted = backend == Backend::bubblewrap ? layout.read_only : Words();
    confined.guarded.exempt = mounted;
    std::ranges::copy_if(layout.hidden, std::back_inserter(confined.guarded.exempt),
                         [&](const std::string& path) { return is_below_any(path, layout.guarded.roots); });
    for (const Words* paths : {&std::as_const(policy.further_roots), &mounted}) {
      footing += identities_of(*paths);
      pinned.insert(pinned.end(), paths->begin(), paths->end());
    }
    confined.still_holds = [pinned, footing] { return identities_of(pinned) == footing; };
    if (policy.mode == SandboxMode::workspace_write) use_tool_cache(confined, cache, config_.keep_env);
    confined.argv = co_await command(backend, layout, policy);
    std::ranges::move(argv, std::back_inserter(confined.argv));
    co_return confined;
  }

  Words hidden_paths() const override {
    Words present;
    for (const std::string& path : paths_to_hide()) add_if_present(present, path);
    return present;
  }

 private:
  int abi() const { return std::min(os::landlock_abi(), config_.max_landlock_abi); }

  Words paths_to_hide() const {
    Words paths = find_own_paths();
    const std::string home = os::user_home();
    for (std::string_view rest = secret_stores; !rest.empty();) {
      const std::string_view store = text::take_until(rest, ' ');
      if (std::ranges::count(config_.unhide, store) == 0) paths.push_back(os::join_path(home, store));
    }
    for (const std::string& path : config_.hide) paths.push_back(os::join_path(home, os::expand_home(path)));
    return paths;
  }

  // The home, and those of its secrets and settings that a link or a config key puts elsewhere.
  Words find_own_paths() const {
    const auto* credentials = ctx_.find<Credentials>();
    Words candidates = credentials ? credentials->files() : Words();
    for (const char* name : {"sessions", "checkpoints", "settings.yaml", "cordis.patch.yml", "profiles",
                             ".agent-presets", "permissions.yaml", "permissions", "trust"})
      candidates.push_back(os::join_path(launch_.home, name));
    Words paths{launch_.home};
    for (const std::string& path : candidates) {
      if (const auto real = os::real_path(path); real && !os::is_within(*real, launch_.home)) paths.push_back(*real);
    }
    return paths;
  }

  Result<Layout> layout_for(const Policy& policy, Backend backend, const Words& secrets,
                            const std::string& cache) const {
    if (const auto found = os::status(policy.workspace); !found)
      return fail("INVALID_WORKSPACE", "the workspace is unusable: {}", found.error().message);
    Layout layout;
    add_if_present(layout.revealed, launch_.spill_folder());
    add_if_present(layout.revealed, launch_.skills_folder());
    for (const std::string& path : secrets) add_if_present(layout.hidden, path);
    if (policy.mode == SandboxMode::workspace_write) {
      DSH_TRY(add_projects(layout, policy));
      add_if_present(layout.writable, "/tmp");
      if (os::real_path(temporary_) == temporary_) add_if_present(layout.writable, temporary_);
      add_if_present(layout.writable, cache);
    } else if (is_below_any(policy.workspace, layout.hidden)) {
      layout.revealed.push_back(policy.workspace);
    }
    if (backend == Backend::bubblewrap && abi() < os::landlock_abi_unix_sockets) hide_host_sockets(layout);
    return layout;
  }

  Result<Words> command(Backend backend, const Layout& layout, const Policy& policy) const {
    Words words;
    if (backend == Backend::bubblewrap) {
      words = mount_arguments(layout);
      words.insert(words.begin(), {config_.bubblewrap_path, "--unshare-pid", "--unshare-ipc"});
      if (!policy.host_network) words.emplace_back("--unshare-net");
      words.emplace_back("--");
    }
    words.insert(words.end(),
                 {DSH_TRY(helper_program()), "confine", "--max-abi", std::to_string(config_.max_landlock_abi)});
    const auto add_each = [&](const char* flag, const Words& values) {
      for (const std::string& value : values) words.insert(words.end(), {flag, value});
    };
    add_each("--write", layout.writable);
    // Semaphores, as Python's multiprocessing uses, live in /dev/shm.
    if (backend == Backend::bubblewrap) {
      add_each("--write", {"/dev/shm", "/dev/pts"});
      words.emplace_back("--mounted");
    } else {
      if (!layout.writable.empty()) add_each("--write", {"/dev/shm"});
      add_each("--hide", layout.hidden);
      add_each("--hide", {"/dev/pts"});  // The user's terminals, whose keystrokes a reader would get.
      add_each("--reveal", layout.revealed);
      if (!policy.host_network) words.emplace_back("--limit-network");
      if (config_.unix_sockets) words.emplace_back("--unix-sockets");
    }
    words.emplace_back("--");
    return words;
  }

  Confined report(Backend backend, const Layout& layout, const Policy& policy) const {
    const bool mounts = backend == Backend::bubblewrap;
    Confined confined{.backend = fmt::format("{}Landlock ABI {}, seccomp", mounts ? "bubblewrap, " : "", abi()),
                      .open = {"reading other files"}};
    if (!mounts && !layout.writable.empty()) confined.open.emplace_back("the host's /dev/shm, for writing too");
    const auto state = [&](bool holds, std::string guarantee, std::string gap) {
      (holds ? confined.enforced : confined.gaps).push_back(holds ? std::move(guarantee) : std::move(gap));
    };
    confined.enforced.push_back(layout.writable.empty()
                                    ? "no file can be written"
                                    : "files can be written only in " + text::join(layout.writable, ", "));
    for (const std::string& path : layout.hidden) {
      state(mounts || !is_below_any(path, layout.writable), path + " cannot be read or written",
            path + " is not protected, because it lies in a writable folder");
    }
    if (!layout.read_only.empty()) {
      const std::string listed = text::join(layout.read_only, ", ");
      state(mounts, listed + " cannot be changed", listed + " can be changed, but are put back after the call");
    }
    if (!layout.writable.empty())
      confined.enforced.emplace_back("new hooks and config of git and dsh are quarantined after the call");
    state(mounts, "modes, owners and times of other files cannot be changed",
          "modes, owners and times of other files can be changed, and hidden folders listed");
    state(mounts || abi() >= os::landlock_abi_signals, "other processes cannot be signalled",
          "the user's other processes can be signalled");
    if (abi() >= os::landlock_abi_unix_sockets) {
      confined.enforced.emplace_back("the host's Unix sockets cannot be reached");
    } else {
      state(!mounts && !config_.unix_sockets, "no Unix socket can be opened",
            mounts ? "a Unix socket that the host opens later can be reached"
                   : "the host's Unix sockets, such as Docker's, can be reached");
    }
    if (policy.host_network) {
      confined.open.emplace_back("the network");
    } else {
      state(mounts, "the network and the host's ports can be reached only through the proxy",
            abi() >= os::landlock_abi_network
                ? "TCP can bypass the proxy on ports above 1023, except those that the host listens on now"
                : "TCP can bypass the proxy, and reach the host's ports");
    }
    return confined;
  }

  Task<> probe(Backend backend) const {
    Words argv = co_await command(backend, {}, {.host_network = backend != Backend::bubblewrap});
    argv.insert(argv.end(), {co_await helper_program(), "check"});
    const auto child = co_await os::Child::start({std::move(argv), scrubbed_environment(ctx_)});
    const os::ExitStatus status = co_await child->end(Millis(config_.probe_timeout_ms));
    if (status.code == 0) co_return;
    const std::string ending = status.code ? fmt::format("exit code {}", *status.code) : "killed by " + status.signal;
    co_await fail("SANDBOX_UNAVAILABLE", "{}", child->stderr_tail().empty() ? ending : child->stderr_tail());
  }

  Task<Backend> choose_backend() {
    const Context::Hold hold(ctx_);
    co_await probed_.until([this] { return !probing_; });
    if (chosen_) co_return *chosen_;
    probing_ = true;
    const Finally done([this] {
      probing_ = false;
      probed_.notify();
    });
    Words reasons;
    for (const Backend backend : {Backend::bubblewrap, Backend::landlock}) {
      if (config_.backend != Backend::automatic && config_.backend != backend) continue;
      const Result<> usable = co_await attempt(probe(backend));
      if (usable) co_return chosen_.emplace(backend);
      reasons.push_back(fmt::format("{}: {}", name_of(backend), usable.error().message));
    }
    co_return fail(
        "SANDBOX_UNAVAILABLE",
        "no sandbox works here, so nothing was run ({}). Install bubblewrap or use a kernel with Landlock. In a "
        "disposable container, DSH_PERMISSION_MODE=danger-full-access runs without one.",
        text::join(reasons, "; "));
  }

  Context& ctx_;
  const Config& config_;
  const Launch& launch_;
  std::string temporary_ = os::real_path(os::temporary_directory()).value_or("/tmp");
  std::optional<Backend> chosen_;
  bool probing_ = false;
  Condition probed_;
};

void apply(Context& ctx, const Config& config, Launch& launch) {
  ctx.provide<Sandbox, LocalSandbox>(ctx, config, launch);
}

}  // namespace

Result<std::string> helper_program() {
  return os::join_path(os::parent_path(DSH_TRY(os::own_executable())), "dsh-world");
}

Plugin sandbox_local_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
