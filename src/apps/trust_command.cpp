// `dsh trust`
#include "apps/apps.h"
#include "base/command_line.h"
#include "base/os/file.h"
#include "base/os/hidden_input.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/plugin.h"
#include "kernel/profile.h"
#include "plugins/credentials/dotenv.h"
#include "plugins/trust/project_patch.h"

namespace dsh {
namespace {

constexpr const char* usage = R"(Usage: dsh trust [--yes]
       dsh trust list
       dsh trust revoke [FOLDER]

Shows what the current folder brings (.dsh/cordis.patch.yml, .dsh/plugins and .env), and asks whether to use it.
Trust ends when that content changes.)";

std::string shown_patch(const ProjectPart& part) {
  std::string shown =
      fmt::format("{}:\n  | {}\n", project_patch_path,
                  text::replace_all(text::replace_all(text::trim(part.content.at(project_patch_path)), "\r\n", "\n"),
                                    "\n", "\n  | "));
  for (const auto& [path, bytes] : part.content) {
    if (path != project_patch_path) shown += fmt::format("{} ({} bytes)\n", text::one_line(path, 300), bytes.size());
  }
  if (shown.contains("process-plugin"))
    shown += "A process plugin can see your sessions, use the network, and answer requests for approval.\n";
  return shown;
}

std::string shown_keys(const ProjectPart& part) {
  std::vector<std::string> names;
  names.reserve(part.content.size());
  for (const auto& [name, value] : part.content) names.push_back(text::one_line(name, 100));
  return fmt::format(".env, for keys that you have nowhere else: {}\n", text::join(names, ", "));
}

struct TrustCommand {
  const ProjectTrust& trust;
  const Launch& launch;

  Task<int> review(bool agreed, Stop stop) const {
    std::vector<ProjectPart> parts;
    std::string shown;
    if (has_project_patch(launch.cwd, launch.home)) {
      parts.push_back(co_await read_project_patch(launch.cwd));
      const Composition own =
          co_await compose_profile({launch.profile, launch.home}, [](const std::string& /*notice*/) {});
      co_await check_project_patch(parts.back(), launch.cwd, own);
      shown += shown_patch(parts.back());
    }
    if (ProjectPart keys{dotenv_name, read_dotenv_file(os::join_path(launch.cwd, dotenv_name))};
        !keys.content.empty()) {
      shown += shown_keys(keys);
      parts.push_back(std::move(keys));
    }
    if (parts.empty()) co_return fail("NOT_FOUND", "{} has no {} or .env to trust", launch.cwd, project_patch_path);
    co_await print_text(fmt::format("{} brings:\n\n{}\n", launch.cwd, shown));
    if (!agreed && os::stdin_is_terminal()) {
      const std::string answer = text::lower_ascii(text::trim(co_await os::read_hidden_line("Trust it? [y/N] ", stop)));
      agreed = answer == "y" || answer == "yes";
    }
    if (!agreed) {
      tell_user("nothing was trusted; to agree without being asked, give --yes");
      co_return 1;
    }
    co_await trust.grant(launch.cwd, parts);
    co_await print_text("Trusted, until it changes.\n");
    co_return 0;
  }

  Result<> list() const {
    for (const TrustRecord& record : trust.list()) {
      std::string line = text::one_line(record.folder, 4096);
      for (const auto& [part, digest] : record.digests) line += fmt::format("  {} {}", part, text::head(digest, 12));
      DSH_TRY(print_text(line + '\n'));
    }
    return {};
  }

  Task<int> run(std::vector<std::string> args, Stop stop) const {
    bool agreed = false;
    CommandLine line(usage);
    line.flag("yes", agreed, "Trust it without asking.");
    const auto words = co_await line.parse(std::move(args));
    if (!words) co_return 0;
    if (words->empty()) co_return co_await review(agreed, std::move(stop));
    if (words->front() == "list" && words->size() == 1) {
      co_await list();
    } else if (words->front() == "revoke" && words->size() <= 2) {
      co_await trust.revoke(co_await os::real_path(words->size() == 2 ? words->back() : launch.cwd));
    } else {
      co_await fail("USAGE", "give no word, `list`, or `revoke [FOLDER]`");
    }
    co_return 0;
  }
};

Result<> apply(Context& ctx, Apps& apps, ProjectTrust& trust, Launch& launch) {
  DSH_TRY(
      apps.registry.add(ctx, "trust", {std::bind_front(&TrustCommand::run, &ctx.own<TrustCommand>(trust, launch))}));
  return {};
}

}  // namespace

Plugin trust_command_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
