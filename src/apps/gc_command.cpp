// `dsh gc`: frees what nothing needs.
#include <charconv>

#include "apps/apps.h"
#include "base/command_line.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/checkpoints/checkpoints.h"
#include "plugins/gc/garbage.h"
#include "plugins/query/query.h"

namespace dsh {
namespace {

constexpr const char* introduction =
    "Usage: dsh gc [OPTION]...\n\n"
    "Removes the spilled output, attachments and checkpoints that no session refers to, and what crashes have left.";

Result<int64_t> parse_age_ms(std::string_view age) {
  constexpr int64_t hour = int64_t{60} * 60 * 1000;
  uint16_t count = 0;
  const auto [end, error] = std::from_chars(age.begin(), age.end(), count);
  const std::string_view unit(end, age.end());
  if (error != std::errc() || (unit != "h" && unit != "d" && unit != "w"))
    return fail("USAGE", "--older-than takes hours, days or weeks, such as 12h, 30d or 8w");
  return count * hour * (unit == "h" ? 1 : 24) * (unit == "w" ? 7 : 1);
}

struct Collector {
  Context& ctx;
  Sessions& sessions;
  SessionStore& store;
  const Launch& launch;

  Task<int> run(std::vector<std::string> args, Stop stop) const {
    bool dry_run = false;
    std::optional<std::string> age;
    CommandLine line(introduction);
    line.flag("dry-run", dry_run, "Say what would go, and remove nothing.");
    line.option("older-than", "AGE", age, "Also delete the sessions unchanged for that long, such as 30d.");
    const auto words = co_await line.parse(std::move(args));
    if (!words) co_return 0;
    if (!words->empty()) co_return fail("USAGE", "gc takes only options; see --help");
    std::optional<int64_t> cutoff;
    if (age) cutoff = os::now_ms() - co_await parse_age_ms(*age);

    const Garbage garbage = co_await find_garbage(sessions, store, launch, cutoff, stop);
    for (const std::string& reason : garbage.kept) co_await print_text(fmt::format("Kept {}\n", reason));
    const std::string_view verb = dry_run ? "Would remove" : "Removed";
    // A failure ends the run here, since the session that stays may need some of the files.
    for (const std::string& id : garbage.old_sessions) {
      if (stop.stop_requested()) co_await aborted();
      const Result<> removed = dry_run ? Result<>() : co_await attempt(sessions.remove(id));
      if (!removed && removed.error().code != "SESSION_NOT_FOUND") co_await removed;  // A child goes with its parent.
      co_await print_text(fmt::format("{} session {}\n", verb, id));
    }
    int64_t bytes = 0;
    for (const Leftover& leftover : garbage.files) {
      if (!dry_run && !co_await remove_leftover(leftover)) continue;
      bytes += leftover.bytes;
      co_await print_text(fmt::format("{} {} {}\n", verb, leftover.kind, leftover.path));
    }
    bytes += co_await reclaim_checkpoints(garbage.old_sessions, dry_run);
    if (auto* query = ctx.find<SessionQuery>()) bytes += co_await query->reclaim(dry_run, stop);
    co_await print_text(fmt::format("{} {} sessions, and {:.1f} MB of other files and index space.\n", verb,
                                    garbage.old_sessions.size(), static_cast<double>(bytes) / 1e6));
    co_return 0;
  }

  Task<int64_t> reclaim_checkpoints(const std::vector<std::string>& old_sessions, bool dry_run) const {
    auto* checkpoints = ctx.find<Checkpoints>();
    if (!checkpoints || !sessions.hidden_sessions().empty()) co_return 0;
    const auto staying = [&] -> Task<std::set<std::string>> {
      std::set<std::string> ids;
      for (SessionStamp& stamp : co_await store.stamps()) ids.insert(std::move(stamp.id));
      for (const std::string& id : old_sessions) ids.erase(id);
      co_return ids;
    };
    co_return co_await checkpoints->reclaim(staying, dry_run);
  }
};

Result<> apply(Context& ctx, Apps& apps, Sessions& sessions, SessionStore& store, Launch& launch) {
  DSH_TRY(apps.registry.add(ctx, "gc",
                            {std::bind_front(&Collector::run, &ctx.own<Collector>(ctx, sessions, store, launch))}));
  return {};
}

}  // namespace

Plugin gc_command_plugin() {
  return define_plugin<apply>({.optional = true, .finds = {Checkpoints::key, SessionQuery::key}});
}

}  // namespace dsh
