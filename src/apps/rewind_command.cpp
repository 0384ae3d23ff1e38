// `dsh rewind`
#include "apps/apps.h"
#include "base/command_line.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/checkpoints/rewind.h"

namespace dsh {
namespace {

constexpr const char* introduction =
    "Usage: dsh rewind [OPTION]... [TURN]\n\n"
    "Shows what going back to just before a turn would do, and with --yes does it. By default that is the last turn\n"
    "of this folder's latest session, for both the files and the conversation. What you changed since is kept.";

struct Rewinder {
  Rewind& rewind;
  Sessions& sessions;
  const Launch& launch;

  Task<int> run(std::vector<std::string> args, Stop stop) const {
    RewindWords words;
    std::optional<std::string> session;
    bool json = false;
    CommandLine line(introduction);
    line.flag("yes", words.yes, "Do it.");
    line.flag("files", words.files, "Only the files.");
    line.flag("conversation", words.conversation, "Only the conversation.");
    line.flag("undo", words.undo, "Take back the latest rewind.");
    line.flag("list", words.list, "List the turns.");
    line.option("session", "ID", session, "Another session.");
    line.flag("json", json, "Print JSON, with every path.");
    const auto rest = co_await line.parse(std::move(args));
    if (!rest) co_return 0;
    if (rest->size() > 1) co_return fail("USAGE", "rewind takes one turn at most; see --help");
    if (!rest->empty()) words.turn = rest->front();
    const RewindRequest request = co_await words.request();
    const std::string id = session ? *session : co_await latest_session();

    if (words.list) {
      for (const TurnSummary& turn : co_await rewind.list(id))
        co_await print_text(json ? to_json_text(turn) + '\n' : turn.line());
      co_return 0;
    }
    RewindReport report = co_await rewind.preview(id, request, stop);
    if (!json) co_await print_text(fmt::format("Session {}\n{}", id, report.text()));
    const bool has_work = !report.does_nothing() || report.undo;
    if (words.yes && has_work) {
      report = co_await apply(id, request, report.preview_id, stop);
      if (!json) co_await print_text("\n" + report.outcome());
    }
    if (json) co_await print_text(to_json_text(report) + '\n');
    if (!report.failed.empty()) co_return fail("REWIND_INCOMPLETE", "some files were not restored");
    if (!json && has_work && !words.yes) co_await print_text("\nNothing has changed yet. Add --yes to do it.\n");
    if (!json && report.applied && !report.undo)
      co_await print_text("To take this back, run dsh rewind --undo --yes\n");
    co_return 0;
  }

  Task<std::string> latest_session() const {
    const std::vector<StoredSession> latest = co_await sessions.list(launch.cwd, 1);
    if (latest.empty())
      co_return fail("SESSION_NOT_FOUND", "no session has been run in {}; name one with --session", launch.cwd);
    co_return latest.front().id;
  }

  Task<RewindReport> apply(std::string id, RewindRequest request, std::string preview_id, Stop stop) const {
    const std::unique_ptr<Session> session = co_await sessions.resume(std::move(id));
    Result<RewindReport> report = co_await attempt(rewind.apply(*session, request, std::move(preview_id), stop));
    co_await session->close();
    co_return co_await std::move(report);
  }
};

Result<> apply(Context& ctx, Apps& apps, Rewind& rewind, Sessions& sessions, Launch& launch) {
  DSH_TRY(apps.registry.add(ctx, "rewind",
                            {std::bind_front(&Rewinder::run, &ctx.own<Rewinder>(rewind, sessions, launch))}));
  return {};
}

}  // namespace

Plugin rewind_command_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
