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
#include "plugins/sandbox/sandbox.h"

namespace dsh {
namespace {

using Words = std::vector<std::string>;

constexpr std::array secret_stores{".ssh",
                                   ".gnupg",
                                   ".aws",
                                   ".azure",
                                   ".kube",
                                   ".docker",
                                   ".config/gcloud",
                                   ".config/gh",
                                   ".netrc",
                                   ".git-credentials",
                                   ".pypirc",
                                   ".npmrc",
                                   ".pgpass",
                                   ".cargo/credentials",
                                   ".cargo/credentials.toml",
                                   ".dsh",
                                   ".dsh-cpp"};

enum class Backend : uint8_t { automatic, bubblewrap, landlock };
constexpr auto names_of(Backend /*tag*/) { return std::to_array<std::string_view>({"auto", "bubblewrap", "landlock"}); }

struct Config {
  Backend backend = Backend::automatic;
  std::string bubblewrap_path = "/usr/bin/bwrap";
  int max_landlock_abi = 1000;
  int probe_timeout_ms = 5000;
  Words hide;
  Words unhide;

  void describe(Fields& fields) {
    fields.optional("backend", backend);
    fields.optional("bubblewrapPath", bubblewrap_path, "Never looked up in PATH, which may lead into the workspace.");
    fields.optional("maxLandlockAbi", max_landlock_abi, "Behave as on an older kernel.").at_least(0);
    fields.optional("probeTimeoutMs", probe_timeout_ms).at_least(1);
    fields.sparse("hide", hide, "Further paths to hide, absolute or relative to the user's home.");
    fields.sparse("unhide", unhide, "Built-in stores of secrets to leave readable, such as .npmrc.");
  }
};

void add_if_present(Words& paths, const std::string& path) {
  if (!os::status(path)) return;
  const Result<std::string> real = os::real_path(path);
  if (real && std::ranges::count(paths, *real) == 0) paths.push_back(*real);
}

bool is_below_any(std::string_view path, const Words& folders) {
  return std::ranges::any_of(folders, [&](const std::string& folder) { return os::is_within(path, folder); });
}

Words bubblewrap_arguments(const os::Confinement& paths) {
  // In order of path, so that a mount inside another comes after it. At the same path, hiding wins.
  std::multimap<std::string, Words> mounts;
  Words sealing;
  for (const std::string& path : paths.writable) mounts.emplace(path, Words{"--bind", path, path});
  for (const std::string& path : paths.revealed) mounts.emplace(path, Words{"--ro-bind", path, path});
  // A folder that is a mount cannot be renamed, which would carry a hidden path away from its name.
  for (const std::string& path : paths.hidden) {
    for (std::string above = os::parent_path(path); above != "/" && is_below_any(above, paths.writable);
         above = os::parent_path(above)) {
      if (!mounts.contains(above) && !is_below_any(above, paths.hidden))
        mounts.emplace(above, Words{"--bind", above, above});
    }
  }
  for (const std::string& path : paths.hidden) {
    const Result<os::FileStatus> status = os::status(path);
    const bool folder = status && status->kind == os::FileKind::directory;
    mounts.emplace(path, folder ? Words{"--tmpfs", path} : Words{"--ro-bind", "/dev/null", path});
    if (folder) sealing.insert(sealing.end(), {"--remount-ro", path});
  }
  Words words{"--unshare-pid", "--unshare-ipc", "--ro-bind", "/", "/"};
  for (const auto& [path, mount] : mounts) words.insert(words.end(), mount.begin(), mount.end());
  words.insert(words.end(), sealing.begin(), sealing.end());
  words.insert(words.end(), {"--dev", "/dev", "--proc", "/proc", "--"});
  return words;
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
    own_paths_ = find_own_paths();
    std::string found = footing(policy);
    const os::Confinement paths = co_await paths_for(policy);
    Confined confined = report(backend, paths);
    confined.footing = std::move(found);
    confined.argv = co_await command(backend, paths);
    std::ranges::move(argv, std::back_inserter(confined.argv));
    co_return confined;
  }

  std::string footing(const Policy& policy) const override {
    if (policy.mode == SandboxMode::danger_full_access) return "";
    std::string identities = os::identity_of(policy.workspace);
    for (const std::string& path : paths_to_hide(own_paths_)) identities.append(" ").append(os::identity_of(path));
    return identities;
  }

  Words hidden_paths() const override {
    Words present;
    for (const std::string& path : paths_to_hide(find_own_paths())) add_if_present(present, path);
    return present;
  }

 private:
  // `paths`, and the user's stores of secrets.
  Words paths_to_hide(Words paths) const {
    const std::string home = os::user_home();
    for (const char* store : secret_stores) {
      if (std::ranges::count(config_.unhide, store) == 0) paths.push_back(os::join_path(home, store));
    }
    for (const std::string& path : config_.hide) paths.push_back(os::join_path(home, os::expand_home(path)));
    return paths;
  }

  // The home, and those of its secrets that a link or a config key puts elsewhere.
  Words find_own_paths() const {
    const auto* credentials = ctx_.find<Credentials>();
    Words candidates = credentials ? credentials->files() : Words();
    candidates.push_back(os::join_path(launch_.home, "sessions"));
    Words paths{launch_.home};
    for (const std::string& path : candidates) {
      if (const auto real = os::real_path(path); real && !os::is_within(*real, launch_.home)) paths.push_back(*real);
    }
    return paths;
  }

  Result<os::Confinement> paths_for(const Policy& policy) const {
    if (const auto found = os::status(policy.workspace); !found)
      return fail("INVALID_WORKSPACE", "the workspace is unusable: {}", found.error().message);
    os::Confinement paths;
    if (policy.mode == SandboxMode::workspace_write) {
      for (const std::string& path : {policy.workspace, std::string("/tmp"), os::temporary_directory()})
        add_if_present(paths.writable, path);
    }
    add_if_present(paths.revealed, launch_.spill_folder());
    add_if_present(paths.revealed, launch_.skills_folder());
    for (const std::string& path : paths_to_hide(own_paths_)) add_if_present(paths.hidden, path);
    if (paths.writable.empty() && is_below_any(policy.workspace, paths.hidden))
      paths.revealed.push_back(policy.workspace);
    return paths;
  }

  Result<Words> command(Backend backend, const os::Confinement& paths) const {
    Words words;
    if (backend == Backend::bubblewrap) {
      words = bubblewrap_arguments(paths);
      words.insert(words.begin(), config_.bubblewrap_path);
    }
    words.insert(words.end(),
                 {DSH_TRY(helper_program()), "confine", "--max-abi", std::to_string(config_.max_landlock_abi)});
    const auto add_each = [&](const char* flag, const Words& values) {
      for (const std::string& value : values) words.insert(words.end(), {flag, value});
    };
    add_each("--write", paths.writable);
    // Semaphores, as Python's multiprocessing uses, live in /dev/shm.
    if (backend == Backend::bubblewrap) {
      add_each("--write", {"/dev/shm", "/dev/pts"});
      words.emplace_back("--mounted");
    } else {
      if (!paths.writable.empty()) add_each("--write", {"/dev/shm"});
      add_each("--hide", paths.hidden);
      add_each("--hide", {"/dev/pts"});  // The user's terminals, whose keystrokes a reader would get.
      add_each("--reveal", paths.revealed);
    }
    words.emplace_back("--");
    return words;
  }

  Confined report(Backend backend, const os::Confinement& paths) const {
    const int abi = std::min(os::landlock_abi(), config_.max_landlock_abi);
    const bool mounts = backend == Backend::bubblewrap;
    Confined confined{
        .backend = fmt::format("{}Landlock ABI {}, seccomp", mounts ? "bubblewrap, " : "", abi),
        .open = {"the network", "reading other files", "git's hooks and config inside a writable workspace"}};
    if (!mounts && !paths.writable.empty()) confined.open.emplace_back("the host's /dev/shm, for writing too");
    const auto state = [&](bool holds, std::string guarantee, std::string gap) {
      (holds ? confined.enforced : confined.gaps).push_back(holds ? std::move(guarantee) : std::move(gap));
    };
    confined.enforced.push_back(paths.writable.empty()
                                    ? "no file can be written"
                                    : "files can be written only in " + text::join(paths.writable, ", "));
    for (const std::string& path : paths.hidden) {
      state(mounts || !is_below_any(path, paths.writable), path + " cannot be read or written",
            path + " is not protected, because it lies in a writable folder");
    }
    state(mounts, "modes, owners and times of other files cannot be changed",
          "modes, owners and times of other files can be changed, and hidden folders listed");
    state(mounts || abi >= os::landlock_abi_signals, "other processes cannot be signalled",
          "the user's other processes can be signalled");
    state(abi >= os::landlock_abi_unix_sockets, "the host's Unix sockets cannot be reached",
          "the host's Unix sockets, such as Docker's, can be reached");
    return confined;
  }

  Task<> probe(Backend backend) const {
    Words argv = co_await command(backend, {});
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
  Words own_paths_;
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
