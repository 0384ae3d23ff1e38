// Secrets from the environment, then .credentials.yaml, then the home's .env, then the project's.
#include <algorithm>
#include <set>

#include "base/os/file.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/credentials/credentials.h"
#include "plugins/credentials/credentials_file.h"
#include "plugins/credentials/dotenv.h"
#include "plugins/subprocess/subprocess.h"
#include "plugins/trust/trust.h"

namespace dsh {
namespace {

struct Config {
  std::string path = ".credentials.yaml";

  void describe(Fields& fields) { fields.optional("path", path, "Relative to the home."); }
};

struct Dotenv {
  std::string path;
  StringMap<std::string> values;
};

bool steers_the_harness(std::string_view name) {
  return name.starts_with("DSH_") || (name.starts_with("DEEPSEEK_") && name.ends_with("BASE_URL"));
}

Dotenv read_dotenv(const Context& ctx, const std::string& folder) {
  Dotenv file{os::join_path(folder, ".env"), {}};
  file.values = read_dotenv_file(file.path);
  for (const auto& [name, value] : file.values) {
    if (!steers_the_harness(name) || os::env(name).value_or("") == value) continue;
    // Its key may be meant for that other endpoint, and must not go to this one.
    ctx.notice(fmt::format("{} is ignored, because it sets {}, which only the environment may set; export it instead",
                           file.path, name));
    return {};
  }
  return file;
}

class LocalCredentials : public Credentials {
 public:
  LocalCredentials(Context& ctx, std::string path, const Launch& launch)
      : ctx_(ctx),
        path_(std::move(path)),
        launch_(launch),
        project_(launch.cwd == launch.home ? Dotenv() : read_dotenv(ctx, launch.cwd)),
        home_(read_dotenv(ctx, launch.home)) {
    for (const std::string& entry : os::environment()) {
      std::string_view value = entry;
      if (const std::string_view name = text::take_until(value, '='); name.ends_with("_API_KEY"))
        resolved_.emplace(name, value);
    }
  }

  Task<Credential> resolve(std::string name) override {
    Credential found{os::env(name).value_or(""), "the environment"};
    if (found.secret.empty()) found = {(co_await read_stored_secrets(path_))[name], path_};
    if (found.secret.empty()) found = from_dotenv(home_, name);
    // Last, since the model can write that file: it must never displace a key of the user's own.
    if (found.secret.empty() && project_.values.contains(name) && co_await project_file_is_own() && is_trusted())
      found = from_dotenv(project_, name);
    found.secret = std::string(text::trim(found.secret));
    if (found.secret.empty()) {
      co_return fail("MISSING_CREDENTIAL",
                     "{0} is not set. Run `dsh auth add {0}` or `export {0}=<your key>`, or put the line `{0}=<your "
                     "key>` in {1}/.env.",
                     name, launch_.home);
    }
    resolved_[name] = found.secret;
    co_return found;
  }

  std::vector<std::string> files() const override { return {path_, os::join_path(launch_.home, ".env")}; }

  void mark_secret(const std::string& name) override { resolved_.emplace(name, os::env(name).value_or("")); }

  Result<std::vector<std::string>> stored_names() const override {
    std::vector<std::string> names;
    for (const auto& [name, secret] : DSH_TRY(read_stored_secrets(path_))) names.push_back(name);
    return names;
  }

  Result<std::string> store(const std::string& name, const std::optional<std::string>& secret) override {
    DSH_TRY(change_stored_secret(path_, name, secret));
    return path_;
  }

  bool is_secret(std::string_view name, std::string_view value) const override {
    return std::ranges::any_of(resolved_, [&](const auto& known) {
      return known.first == name || (known.second.size() >= Credential::shortest_real_secret && value == known.second);
    });
  }

 private:
  // A project's file often sets OPENAI_BASE_URL for its own code, and its OPENAI_API_KEY is then meant for that place.
  Credential from_dotenv(const Dotenv& file, const std::string& name) {
    if (!file.values.contains(name)) return {};
    if (const auto other = other_address_for(file.values, name)) {
      if (told_of_.insert(file.path + name).second) {
        ctx_.notice(fmt::format("{} in {} is ignored, because the file sets {}, which only the environment may set",
                                name, file.path, *other));
      }
      return {};
    }
    return {file.values.at(name), file.path};
  }

  // A key that came with a clone would send the user's work to a stranger's account.
  Task<bool> project_file_is_own() {
    if (!project_is_own_) {
      const bool tracked = co_await may_be_tracked();
      if (tracked)
        ctx_.notice(
            fmt::format("{} is ignored, because it may have come with the repository; only a .env that git does not "
                        "track supplies keys",
                        project_.path));
      project_is_own_ = !tracked;
    }
    co_return project_is_own_.value_or(false);
  }

  // An archive or the model can bring a file that git does not track.
  bool is_trusted() {
    const auto* trust = ctx_.find<ProjectTrust>();
    if (trust && trust->trusts(launch_.cwd, {dotenv_name, project_.values})) return true;
    if (told_of_.insert(project_.path).second)
      ctx_.notice(fmt::format(
          "{} is ignored, because you have not trusted it as it is now. To review it, run `dsh trust`", project_.path));
    return false;
  }

  Task<bool> may_be_tracked() {
    std::string folder = launch_.cwd;
    while (folder != "/" && !os::status(os::join_path(folder, ".git"))) folder = os::parent_path(folder);
    if (!os::status(os::join_path(folder, ".git"))) co_return false;
    auto* subprocess = ctx_.find<Subprocess>();
    if (!subprocess) co_return true;
    // Confined, since a repository's config can make git run programs.
    const Result<ProcessExit> listed =
        co_await attempt(subprocess->run({.argv = {"git", "ls-files", "--error-unmatch", ".env"},
                                          .cwd = launch_.cwd,
                                          .policy = {SandboxMode::read_only, launch_.cwd},
                                          .timeout = Millis(10'000),
                                          .stop = ctx_.stop()}));
    co_return !listed || listed->exit_code != 1;
  }

  Context& ctx_;
  std::string path_;
  const Launch& launch_;
  Dotenv project_;
  Dotenv home_;
  std::optional<bool> project_is_own_;
  StringMap<std::string> resolved_;
  std::set<std::string> told_of_;
};

void apply(Context& ctx, const Config& config, Launch& launch) {
  ctx.provide<Credentials, LocalCredentials>(ctx, os::join_path(launch.home, config.path), launch);
}

}  // namespace

Plugin credentials_local_plugin() { return define_plugin<apply>({.finds = {ProjectTrust::key}}); }

}  // namespace dsh
