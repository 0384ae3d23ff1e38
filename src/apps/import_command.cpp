// `dsh import`: brings in upstream's sessions, settings and keys, or the sessions of another store.
#include "apps/apps.h"
#include "base/command_line.h"
#include "base/os/file.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/attachments/attachments.h"
#include "plugins/import/import.h"
#include "plugins/sqlite/store.h"

namespace dsh {
namespace {

using namespace import;

constexpr const char* introduction =
    "Usage: dsh import [PATH]\n\n"
    "Copies the sessions, settings and keys of DeepSeek Harness from its home, by default ~/.dsh. It changes nothing\n"
    "there, replaces nothing here, and can be run again. PATH can also be a folder of sessions, one log, or a SQLite\n"
    "store of this program.";

bool is_database(const std::string& path) {
  const Result<os::File> file = os::File::open_to_read(path);
  return file && file->read(0, 15) == "SQLite format 3";
}

// A .env alone is no sign, since a project has one too.
bool is_home(const std::string& folder) {
  return std::ranges::any_of(std::array{"sessions", "profiles", "settings.yaml", ".credentials.yaml"},
                             [&](const char* name) { return os::status(os::join_path(folder, name)).has_value(); });
}

// The nearest folder, from `path` up, that keeps attachments.
std::string home_above(std::string path) {
  while (path != "/" && !os::status(os::join_path(path, attachment_objects_folder))) path = os::parent_path(path);
  return path;
}

struct Import {
  Context& ctx;
  Sessions& sessions;
  SessionStore& store;
  Settings& settings;
  Credentials& credentials;
  const Launch& launch;

  // Returns whether all went well.
  Task<bool> copy_sessions(std::vector<import::Source> sources, std::string from_home, Stop stop) const {
    std::map<Change, int> counts;
    int failures = 0;
    int attachments = 0;
    for (const import::Source& source : sources) {
      const Result<SessionImport> outcome = co_await attempt(import_session(sessions, source, stop));
      if (stop.stop_requested()) co_await aborted();
      if (!outcome) {
        tell_user(fmt::format("not imported: {}: {}", source.name, outcome.error().message));
        ++failures;
        continue;
      }
      ++counts[outcome->change];
      if (!outcome->damage.empty()) {
        tell_user(fmt::format("imported only up to its damage: {}: {}", source.name, outcome->damage));
        ++failures;
      }
      for (const std::string& digest : outcome->attachments) {
        const Result<bool> copied = import_attachment(from_home, launch.home, digest);
        if (!copied) tell_user("not imported: " + copied.error().message);
        failures += copied ? 0 : 1;
        attachments += copied == true ? 1 : 0;
      }
    }
    co_await print_text(
        fmt::format("Sessions: {} imported, {} brought up to date, {} already here. Attachments: {} imported.\n",
                    counts[Change::added], counts[Change::extended], counts[Change::none], attachments));
    co_return failures == 0;
  }

  static Result<bool> report(std::string_view kind, const Result<ValuesImport>& outcome) {
    if (!outcome) {
      tell_user(fmt::format("{} were not imported: {}", text::lower_ascii(kind), outcome.error().message));
      return false;
    }
    std::string lines =
        fmt::format("{}: {} imported.\n", kind, outcome->added.empty() ? "none" : text::join(outcome->added, ", "));
    for (const std::string& reason : outcome->left) lines += fmt::format("  Left out {}.\n", reason);
    DSH_TRY(print_text(lines));
    return true;
  }

  Task<int> run(std::vector<std::string> args, Stop stop) const {
    const auto words = co_await CommandLine(introduction).parse(std::move(args));
    if (!words) co_return 0;
    if (words->size() > 1) co_return fail("USAGE", "give at most one path\n{}", introduction);
    const std::string path = co_await os::real_path(words->empty() ? os::expand_home("~/.dsh") : words->front());
    const Result<os::FileStatus> status = os::status(path);
    if (!status) co_return fail("NOT_FOUND", "there is nothing to import: {}", status.error().message);
    if (os::is_within(co_await os::real_path(store.location()), path))
      co_return fail("USAGE", "{} holds this program's own sessions; import into another DSH_HOME", path);

    if (status->kind != os::FileKind::directory) {
      const auto database = is_database(path) ? open_sqlite_store(ctx, path) : nullptr;
      const auto sources = database ? co_await store_sources(*database) : std::vector{file_source(path)};
      co_return co_await copy_sessions(sources, home_above(path), stop) ? 0 : 1;
    }
    if (!words->empty() && !is_home(path)) {
      const auto sources = folder_sources(path);
      if (sources.empty())
        co_return fail("NOT_FOUND", "there is nothing to import: {} is no home, and holds no session", path);
      co_return co_await copy_sessions(sources, home_above(path), stop) ? 0 : 1;
    }
    const bool has_sessions = co_await copy_sessions(folder_sources(path + "/sessions"), path, stop);
    const bool has_settings = co_await report("Settings", import_settings(path, launch.home, settings));
    const bool has_keys = co_await report("Keys", import_credentials(path, launch.home, settings, credentials));
    co_return has_sessions&& has_settings&& has_keys ? 0 : 1;
  }
};

Result<> apply(Context& ctx, Apps& apps, Sessions& sessions, SessionStore& store, Settings& settings,
               Credentials& credentials, Launch& launch) {
  const auto& command = ctx.own<Import>(ctx, sessions, store, settings, credentials, launch);
  DSH_TRY(apps.registry.add(ctx, "import", {std::bind_front(&Import::run, &command)}));
  return {};
}

}  // namespace

Plugin import_command_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
