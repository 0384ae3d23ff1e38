// Secrets from the environment, then .credentials.yaml, then the home's .env, then the project's.
#include <algorithm>

#include "base/encoding.h"
#include "base/os/file.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/credentials/credentials.h"
#include "plugins/credentials/dotenv.h"
#include "plugins/subprocess/subprocess.h"

namespace dsh {
namespace {

constexpr size_t max_dotenv_bytes = 1 << 20;

struct Config {
  std::string path = ".credentials.yaml";

  void describe(Fields& fields) { fields.optional("path", path, "Relative to the home."); }
};

struct CredentialsFile {
  int version = 1;
  StringMap<std::string> refs;
  Json records;

  void describe(Fields& fields) {
    fields.optional("version", version).between(1, 1);
    fields.optional("refs", refs);
    fields.optional("records", records);
  }
};

struct Dotenv {
  std::string path;
  StringMap<std::string> values;

  Credential get(const std::string& name) const { return {values.contains(name) ? values.at(name) : "", path}; }
};

bool steers_the_harness(std::string_view name) {
  return name.starts_with("DSH_") || (name.starts_with("DEEPSEEK_") && name.ends_with("BASE_URL"));
}

Dotenv read_dotenv(const Context& ctx, const std::string& folder) {
  Dotenv file{os::join_path(folder, ".env"), {}};
  const Result<os::File> opened = os::File::open_to_read(file.path);  // It is often a virtual environment's folder.
  const Result<DecodedText> decoded = decode_text(opened ? opened->read(0, max_dotenv_bytes).value_or("") : "");
  if (decoded) file.values = parse_dotenv(decoded->text);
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
        home_(read_dotenv(ctx, launch.home)) {}

  Task<Credential> resolve(std::string name) override {
    Credential found{os::env(name).value_or(""), "the environment"};
    if (found.secret.empty()) found = {co_await stored(name), path_};
    if (found.secret.empty()) found = home_.get(name);
    // Last, since the model can write that file: it must never displace a key of the user's own.
    if (found.secret.empty() && project_.values.contains(name) && co_await project_file_is_own())
      found = project_.get(name);
    found.secret = std::string(text::trim(found.secret));
    if (found.secret.empty()) {
      co_return fail(
          "MISSING_CREDENTIAL",
          "{0} is not set. Run `export {0}=<your key>`, or put the line `{0}=<your key>` in {1}/.env. DeepSeek issues "
          "keys at https://platform.deepseek.com/api_keys; for a server that checks none, any value will do. To try "
          "dsh without a key, run `dsh demo`.",
          name, launch_.home);
    }
    resolved_[name] = found.secret;
    co_return found;
  }

  std::vector<std::string> files() const override { return {path_, os::join_path(launch_.home, ".env")}; }

  bool is_secret(std::string_view name, std::string_view value) const override {
    return std::ranges::any_of(resolved_, [&](const auto& known) {
      return known.first == name || (known.second.size() >= Credential::shortest_real_secret && value == known.second);
    });
  }

 private:
  Result<std::string> stored(const std::string& name) const {
    const Result<os::FileStatus> status = os::status(path_);
    if (!status) return "";
    if (status->open_to_others)
      return fail("INVALID_CREDENTIAL", "other users can reach {0}; run `chmod 600 {0}`", path_);
    const Result<Document> document = read_yaml_file(path_);
    if (!document) return fail("INVALID_CREDENTIAL", "{}", document.error().message);
    if (document->value.is_null()) return "";
    CredentialsFile file;
    // The usual message would quote the value.
    if (const Checked mismatch = CodecFor<CredentialsFile>::read(document->value, file, UnknownKeys::refuse)) {
      return fail("INVALID_CREDENTIAL",
                  "{}: the file must hold `version: 1` and, under `refs:`, lines of `NAME: \"key\"`",
                  document->origins.find(mismatch->path));
    }
    return file.refs[name];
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
};

void apply(Context& ctx, const Config& config, Launch& launch) {
  ctx.provide<Credentials, LocalCredentials>(ctx, os::join_path(launch.home, config.path), launch);
}

}  // namespace

Plugin credentials_local_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
