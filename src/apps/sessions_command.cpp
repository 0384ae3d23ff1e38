// `dsh sessions`: lists, shows, exports and deletes stored sessions.
#include "apps/apps.h"
#include "apps/headless/narrator.h"
#include "base/command_line.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/session/records.h"
#include "plugins/session/sessions.h"

namespace dsh {
namespace {

constexpr size_t print_batch_bytes = 64 << 10;

constexpr const char* introduction =
    "Usage: dsh sessions [list]        All sessions, newest first.\n"
    "       dsh sessions show ID       The conversation, with tool calls and results.\n"
    "       dsh sessions export ID     The log, as plain JSON lines.\n"
    "       dsh sessions delete ID...  Remove sessions for good.";

struct Listed {
  std::string id;
  std::string cwd;
  int64_t updated_at = 0;
  Summary summary;
  std::string fault;

  void describe(Fields& fields) {
    fields.required("id", id);
    fields.required("cwd", cwd);
    fields.required("updatedAt", updated_at);
    summary.describe(fields);
    fields.sparse("fault", fault);
  }

  std::string line() const {
    const std::string opening = fmt::format("{}  {}", id, os::local_time(updated_at));
    if (!fault.empty()) return fmt::format("{}  {}", opening, fault);
    return fmt::format("{}  {:>3} turn{}  {:<11}  {}  {}", opening, summary.turns, summary.turns == 1 ? " " : "s",
                       summary.last_ending ? name_of(*summary.last_ending) : "open", text::one_line(cwd, 4096),
                       summary.title);
  }
};

Task<> list(Sessions& sessions, std::optional<std::string> cwd, bool json, Stop stop) {
  const std::vector<StoredSession> stored = co_await sessions.list(std::move(cwd), SIZE_MAX);
  if (stored.empty() && !json) tell_user("there are no sessions yet");
  for (const StoredSession& session : stored) {
    if (stop.stop_requested()) co_await aborted();
    const Result<Summary> summary =
        session.fault ? Failed(*session.fault) : co_await attempt(sessions.inspect<Summary>(session.id));
    const Listed listed{session.id, session.cwd, session.updated_ns / 1'000'000, summary.value_or(Summary()),
                        summary ? "" : summary.error().message};
    co_await print_text((json ? to_json_text(listed) : listed.line()) + '\n');
  }
}

Task<> show(Sessions& sessions, std::string id) {
  Result<> printed;
  const auto print_header = [&](const SessionHeader& header) {
    const std::string parent = header.parent_session.empty() ? "" : ", forked from " + header.parent_session;
    printed = print_text(
        fmt::format("{}\nStarted {} in {}{}\n\n", header.id, os::local_time(header.created_at), header.cwd, parent));
  };
  co_await sessions.read(std::move(id), print_header, [&](const SessionEvent& event) {
    if (const std::string lines = narrate(event, Detail::transcript); printed && !lines.empty())
      printed = print_text(lines);
  });
  co_await printed;
}

Task<> export_log(Sessions& sessions, std::string id) {
  RecordWriter records(true);
  Result<> printed;
  const auto print_records = [&] {
    if (printed) printed = print_text(records.lines());
    records.clear();
  };
  const auto print_header = [&](const SessionHeader& header) { printed = print_text(to_json_text(header) + '\n'); };
  co_await sessions.read(std::move(id), print_header, [&](const SessionEvent& event) {
    records.add(event);
    if (records.size() > print_batch_bytes) print_records();
  });
  print_records();
  co_await printed;
}

Task<int> run(Sessions& sessions, const Launch& launch, std::vector<std::string> args, Stop stop) {
  bool here = false;
  bool json = false;
  CommandLine line(introduction);
  line.flag("here", here, "List only this folder's sessions.");
  line.flag("json", json, "List or show as JSON lines.");
  const auto words = co_await line.parse(std::move(args));
  if (!words) co_return 0;

  const std::string action = words->empty() ? "list" : words->front();
  if (action == "list" && words->size() <= 1) {
    co_await list(sessions, here ? std::optional(launch.cwd) : std::nullopt, json, stop);
  } else if ((action == "show" || action == "export") && words->size() == 2) {
    co_await (action == "show" && !json ? show : export_log)(sessions, words->back());
  } else if (action == "delete" && words->size() >= 2) {
    for (const std::string& id : std::span(*words).subspan(1)) {
      co_await sessions.remove(id);
      tell_user("deleted " + id);
    }
  } else {
    co_return fail("USAGE", "that is not one of the forms below\n{}", introduction);
  }
  co_return 0;
}

Result<> apply(Context& ctx, Apps& apps, Sessions& sessions, Launch& launch) {
  DSH_TRY(apps.registry.add(ctx, "sessions", {std::bind_front(run, std::ref(sessions), std::cref(launch))}));
  return {};
}

}  // namespace

Plugin sessions_command_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
