#include "apps/launcher.h"

#include <algorithm>

#include "apps/apps.h"
#include "base/embedded.h"
#include "base/os/file.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/launch.h"
#include "kernel/profile.h"
#include "plugins/trust/project_patch.h"

namespace dsh {
namespace {

enum class Action : uint8_t { run, dump, help, version };

struct Invocation {
  Action action = Action::run;
  std::string command;
  ProfileRequest profile;
  std::vector<std::string> app_args;
};

// The launcher's options end at the first word that it does not know; the rest belongs to the front end.
Result<Invocation> parse_invocation(std::span<const std::string> words) {
  Invocation call;
  for (; !words.empty(); words = words.subspan(1)) {
    std::string_view value = words[0];
    const std::string_view word = value.starts_with("--") ? text::take_until(value, '=') : std::exchange(value, "");
    const bool has_app = !call.profile.name.empty() || !call.command.empty();
    if (word == "--profile" || word == "--patch") {
      if (value.empty() && words.size() > 1) value = (words = words.subspan(1))[0];
      if (value.empty()) return fail("USAGE", "{} needs a value", word);
      (word == "--profile" ? call.profile.name : call.profile.patch_files.emplace_back()) = value;
    } else if (word == "--dump-config" || word == "--dump-default-config") {
      call.action = Action::dump;
      call.profile.bundles_only = word == "--dump-default-config";
    } else if (word == "-V" || word == "--version") {
      call.action = Action::version;
    } else if (has_app) {
      break;
    } else if (word == "-h" || word == "--help") {
      call.action = Action::help;
    } else if (word.starts_with('-')) {
      return fail("USAGE", "unknown option {}. To run a task: dsh --profile headless [OPTION]... TASK", word);
    } else {
      (word == "web" ? call.profile.name : call.command) = word;
    }
  }
  if (call.action == Action::run && call.profile.name.empty() && call.command.empty())
    return fail("USAGE", "say what to run\n\n{}", embedded_file("config/help.txt").value_or(""));
  if (call.profile.name.empty()) call.profile.name = "headless";
  call.app_args.assign(words.begin(), words.end());
  return call;
}

Result<std::string> find_home() {
  const std::optional<std::string> home = os::env("DSH_HOME");
  if (!home && os::user_home().empty())
    return fail("INVALID_CONFIG", "neither DSH_HOME nor HOME is set, so there is nowhere to keep sessions");
  return os::real_path(os::expand_home(home.value_or("~/.dsh-cpp")));
}

// Tells the user about each row that is not active. Returns whether the profile can still run.
bool report_faults(const Loader& loader) {
  const std::vector<RowStatus> rows = loader.report();
  const auto is_cause = [](const RowStatus& row) {
    return row.kind == RowStatus::Kind::fatal && row.code != "MISSING_SERVICE";
  };
  const bool has_cause = std::ranges::any_of(rows, is_cause);  // Then the rows that wait only follow from it.
  for (const RowStatus& row : rows) {
    if (has_cause && !is_cause(row)) continue;
    if (row.kind == RowStatus::Kind::fatal) tell_user(fmt::format("{}: {} (row {})", row.code, row.reason, row.id));
    if (row.kind == RowStatus::Kind::degraded)
      tell_user(fmt::format("going on without the optional row {}: {}", row.id, row.reason));
  }
  return std::ranges::count(rows, RowStatus::Kind::fatal, &RowStatus::kind) == 0;
}

Failed no_such_app(const Invocation& call, const Apps& apps, const Scope& scope) {
  if (call.command.empty()) return fail("USAGE", "the profile {} has no active front end", call.profile.name);
  const auto known = apps.registry.visible(scope);
  std::vector<std::string_view> names;
  names.reserve(known.size());
  for (const auto& [name, app] : known) names.push_back(name);
  return fail("USAGE", "there is no command \"{}\"{}. To run a task: dsh --profile headless TASK",
              text::one_line(call.command, 60), text::suggestion(call.command, names));
}

Task<int> boot_and_run(Kernel& kernel, Invocation call, std::span<const CatalogEntry> catalog, std::string_view version,
                       Stop stop) {
  call.profile.home = co_await find_home();
  const Launch launched{call.profile.home, co_await os::current_directory(), call.profile.name, version};
  // Trust must be revocable even when the trusted patch stops the start.
  if (call.command != "trust")
    call.profile.apply_project_layer = [&](Composition& onto) {
      return apply_project_patch(onto, launched, tell_user);
    };
  Composition composition = co_await compose_profile(call.profile, tell_user);
  if (call.action == Action::dump) {
    co_await print_text(composition.dump());
    co_return 0;
  }

  Context& root = kernel.root();
  root.on<Notice>([](const Notice& notice) { tell_user(notice.message); });
  root.provide<Launch>(launched);
  const auto& apps = root.provide<Apps>();
  auto& loader = root.provide<Loader>(catalog, std::move(composition));
  loader.mount_all(root);
  co_await kernel.settle(stop);

  const auto app = apps.registry.find(root.scope(), call.command);
  if (!(app && app->value.runs_despite_faults) && !report_faults(loader)) co_return 1;
  if (!app) co_return no_such_app(call, apps, root.scope());
  const Context::Hold hold(*app->owner);
  co_return co_await app->value.run(std::move(call.app_args), stop);
}

Task<> run(std::vector<std::string> args, std::span<const CatalogEntry> catalog, std::string_view version,
           int& exit_code) {
  Invocation call = co_await parse_invocation(args);
  if (call.action == Action::help) co_return co_await os::write_stdout(embedded_file("config/help.txt").value_or(""));
  if (call.action == Action::version) co_return co_await os::write_stdout(fmt::format("dsh-cpp {}\n", version));

  const os::Interrupts interrupts;
  Kernel kernel;
  const Result<int> outcome =
      co_await attempt(boot_and_run(kernel, std::move(call), catalog, version, interrupts.token()));
  co_await kernel.shutdown();
  const std::optional<int> signalled = interrupts.exit_code();
  exit_code = signalled ? *signalled : co_await outcome;
}

}  // namespace

int launch(std::vector<std::string> args, std::span<const CatalogEntry> catalog, std::string_view version) {
  os::claim_standard_streams();
  int exit_code = 0;
  const Result<> outcome = run_loop(run(std::move(args), catalog, version, exit_code));
  if (!outcome) tell_user(fmt::format("{}: {}", outcome.error().code, outcome.error().message));
  return outcome ? exit_code : 1;
}

}  // namespace dsh
