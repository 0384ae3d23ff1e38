// `dsh sessions`: lists, searches, shows, measures, exports and deletes stored sessions.
#include <charconv>
#include <set>

#include "apps/apps.h"
#include "apps/headless/narrator.h"
#include "base/command_line.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/query/query.h"
#include "plugins/session/records.h"
#include "plugins/session/sessions.h"
#include "plugins/stats/stats.h"

namespace dsh {
namespace {

constexpr size_t print_batch_bytes = 64 << 10;

constexpr const char* introduction =
    "Usage: dsh sessions [list]          All sessions, newest first.\n"
    "       dsh sessions search WORD...  The sessions that hold all these words.\n"
    "       dsh sessions show ID         The conversation, with tool calls and results.\n"
    "       dsh sessions stats [ID]      Tokens, speed and cost, of one session or of all.\n"
    "       dsh sessions export ID       The log, as plain JSON lines.\n"
    "       dsh sessions delete ID...    Remove sessions for good.";

struct Options {
  std::optional<std::string> cwd;
  std::optional<size_t> limit;
  bool json = false;
  bool with_subagents = false;

  bool wants(const std::string& folder) const { return !cwd || *cwd == folder; }
};

struct Listed {
  SessionRecord& record;
  std::optional<EventText> match;
  int64_t updated_at = record.updated_at();

  void describe(Fields& fields) {
    fields.required("id", record.id);
    fields.required("cwd", record.cwd);
    fields.required("updatedAt", updated_at);
    record.summary.describe(fields);
    fields.sparse("fault", record.fault);
    fields.optional("match", match);
  }

  void append_to(std::string& out, bool json) const {
    const Summary& summary = record.summary;
    if (json) {
      Fields::of(*this).write(out);
    } else if (!record.fault.empty()) {
      out += fmt::format("{}  {}  {}", record.id, os::local_time(updated_at), record.fault);
    } else {
      // Piece by piece, since a list can have tens of thousands of lines.
      const std::string_view ending = summary.last_ending ? name_of(*summary.last_ending) : "open";
      const std::string turns = std::to_string(summary.turns);
      out.append(record.id).append("  ").append(os::local_time(updated_at));
      out.append(5 - std::min<size_t>(turns.size(), 3), ' ')
          .append(turns)
          .append(summary.turns == 1 ? " turn   " : " turns  ");
      out.append(ending).append(13 - std::min<size_t>(ending.size(), 11), ' ');
      out.append(text::one_line(record.cwd, 4096)).append("  ").append(summary.title);
      if (match) out += "\n    " + match->text;
    }
    out += '\n';
  }
};

Task<> list(SessionQuery& query, const Options& options, Stop stop) {
  std::string lines;
  size_t count = 0;
  for (SessionRecord& record : co_await query.list(stop)) {
    if (count == options.limit) break;
    if ((record.is_subagent && !options.with_subagents) || (!options.wants(record.cwd) && record.fault.empty()))
      continue;
    ++count;
    Listed{record}.append_to(lines, options.json);
    if (lines.size() > print_batch_bytes) co_await print_text(std::exchange(lines, {}));
  }
  co_await print_text(lines);
  if (count == 0 && !options.json) tell_user("there are no sessions yet");
}

Task<> search(SessionQuery& query, std::string words, const Options& options, Stop stop) {
  const auto wanted = [&](const SessionRecord& record) { return options.wants(record.cwd); };
  SearchResult result = co_await query.search({std::move(words), wanted, {}, options.limit}, stop);
  std::string lines;
  for (SearchHit& hit : result.hits) Listed{hit.session, std::move(hit.event)}.append_to(lines, options.json);
  co_await print_text(lines);
  if (result.hits.empty() && !options.json) tell_user("no session holds all those words");
  if (result.has_more) tell_user("older sessions match too; --limit shows more");
  if (result.unreadable > 0)
    tell_user(fmt::format("{} of the sessions cannot be read, and `dsh sessions list` says why", result.unreadable));
}

Task<Totals> totals_of_all(SessionStats& stats, SessionStore& store, const Options& options, int64_t& count,
                           Stop stop) {
  Totals all;
  std::set<std::string> seen;
  for (const SessionStamp& stamp : co_await store.stamps()) {
    if (stop.stop_requested()) co_await aborted();
    if (!seen.insert(stamp.id).second) continue;
    const auto log = co_await attempt(store.open_stamped(stamp));
    if (!log) tell_user("not counted: " + log.error().message);
    if (!log || !options.wants((*log)->header().cwd)) continue;
    all.add(co_await stats.totals_of(**log));
    ++count;
  }
  co_return all;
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

struct SessionsCommand {
  Context& ctx;
  Sessions& sessions;
  SessionStore& store;
  SessionQuery& query;
  const Launch& launch;

  Task<> print_stats(std::span<const std::string> ids, const Options& options, Stop stop) const {
    auto* stats = ctx.find<SessionStats>();
    if (!stats) co_return co_await fail("MISSING_SERVICE", "statistics need the row session-stats");
    int64_t count = 0;
    Totals totals;
    if (ids.empty()) totals = co_await totals_of_all(*stats, store, options, count, stop);
    for (const std::string& id : ids) totals.add(co_await stats->totals_of_tree(id, count));
    const StatsReport report = stats->report(totals, count);
    co_await print_text((options.json ? to_json_text(report) : report.table()) + '\n');
  }

  Task<int> run(std::vector<std::string> args, Stop stop) const {
    Options options;
    bool here = false;
    std::optional<std::string> limit;
    CommandLine line(introduction);
    line.flag("here", here, "List, search or count only this folder's sessions.");
    line.option("limit", "N", limit, "List or find at most N sessions.");
    line.flag("subagents", options.with_subagents, "List the sessions of subagents too.");
    line.flag("json", options.json, "Print JSON lines.");
    const auto words = co_await line.parse(std::move(args));
    if (!words) co_return 0;
    if (here) options.cwd = launch.cwd;
    if (limit) {
      const std::string_view digits = *limit;
      if (std::from_chars(digits.begin(), digits.end(), options.limit.emplace()).ptr != digits.end() ||
          options.limit == 0U)
        co_return fail("USAGE", "--limit takes a number above 0");
    }

    const std::string action = words->empty() ? "list" : words->front();
    const auto operands = std::span(*words).subspan(words->empty() ? 0 : 1);
    bool covers_all = true;
    if (action == "list" && operands.empty()) {
      co_await list(query, options, stop);
    } else if (action == "search" && !operands.empty()) {
      co_await search(query, text::join(operands, " "), options, stop);
    } else if (action == "stats" && operands.size() <= 1) {
      co_await print_stats(operands, options, stop);
      covers_all = operands.empty();
    } else if ((action == "show" || action == "export") && operands.size() == 1) {
      co_await (action == "show" && !options.json ? show : export_log)(sessions, operands.front());
      covers_all = false;
    } else if (action == "delete" && !operands.empty()) {
      for (const std::string& id : operands) {
        co_await sessions.remove(id);
        tell_user("deleted " + id);
      }
      covers_all = false;
    } else {
      co_return fail("USAGE", "that is not one of the forms below\n{}", introduction);
    }
    if (const std::string hidden = covers_all ? sessions.hidden_sessions() : ""; !hidden.empty()) tell_user(hidden);
    co_return 0;
  }
};

Result<> apply(Context& ctx, Apps& apps, Sessions& sessions, SessionStore& store, SessionQuery& query, Launch& launch) {
  const auto& command = ctx.own<SessionsCommand>(ctx, sessions, store, query, launch);
  DSH_TRY(apps.registry.add(ctx, "sessions", {std::bind_front(&SessionsCommand::run, &command)}));
  return {};
}

}  // namespace

Plugin sessions_command_plugin() { return define_plugin<apply>({.optional = true, .finds = {SessionStats::key}}); }

}  // namespace dsh
