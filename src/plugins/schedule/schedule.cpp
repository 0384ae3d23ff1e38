// The `schedule_*` tools, and the clock that turns a due reminder into a turn.
#include "base/calendar.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/agent/expects.h"
#include "plugins/agent/per_agent.h"
#include "plugins/context/logged_context.h"
#include "plugins/schedule/schedules.h"
#include "plugins/session/sessions.h"
#include "plugins/tools/tools.h"

namespace dsh {
namespace {

constexpr size_t most_pending = 100;
constexpr int64_t longest_delay_seconds = int64_t{10} * 366 * 24 * 3600;
// Timers stand still while the machine sleeps, and the wall clock can be set.
constexpr int64_t longest_timer_ms = 60'000;

struct Config {
  int64_t min_every_seconds = 300;

  void describe(Fields& fields) {
    fields.optional("minEverySeconds", min_every_seconds, "The shortest period of a repeating reminder.").at_least(1);
  }
};

struct CreateArgs {
  std::string prompt;
  std::optional<int64_t> after_seconds;
  std::optional<int64_t> every_seconds;
  Json at;

  void describe(Fields& fields) {
    fields.required("prompt", prompt, "What you will be told then.");
    fields.optional("after_seconds", after_seconds).between(1, longest_delay_seconds);
    fields.optional("every_seconds", every_seconds).between(1, longest_delay_seconds);
    fields.sparse(
        "at", at,
        R"(RFC 3339 with an offset, or {"date": "2030-01-31", "time": "09:00:00", "time_zone": "Asia/Tokyo"}.)");
  }
};

struct LocalTime {
  std::string date;
  std::string time;
  std::string zone;

  void describe(Fields& fields) {
    fields.required("date", date);
    fields.required("time", time);
    fields.required("time_zone", zone);
  }
};

struct DeleteArgs {
  std::string id;

  void describe(Fields& fields) { fields.required("id", id); }
};

struct Listing {
  std::vector<Schedule> schedules;

  void describe(Fields& fields) { fields.required("schedules", schedules); }
};

Result<int64_t> first_time(const Config& config, const CreateArgs& args, int64_t now) {
  if (int{args.after_seconds.has_value()} + int{args.every_seconds.has_value()} + int{!args.at.is_null()} != 1)
    return fail("INVALID_ARGS", "give exactly one of after_seconds, every_seconds and at");
  if (args.every_seconds && *args.every_seconds < config.min_every_seconds)
    return fail("INVALID_ARGS", "every_seconds must be at least {}", config.min_every_seconds);
  if (args.at.is_null()) return now + 1000 * args.after_seconds.value_or(args.every_seconds.value_or(0));
  if (args.at.is_string()) return parse_time(rfc_3339, std::string(string_of(args.at)), "UTC");
  const LocalTime local = DSH_TRY(from_json<LocalTime>(args.at));
  const char* format = std::ranges::count(local.time, ':') == 1 ? "%Y-%m-%d %H:%M" : "%Y-%m-%d %H:%M:%E*S";
  return parse_time(format, local.date + ' ' + local.time, local.zone);
}

std::string render_one(const Schedule& schedule) {
  return fmt::format("{} at {}{}: {}", schedule.id, schedule.scheduled_at,
                     schedule.every_seconds ? fmt::format(", then every {} s", *schedule.every_seconds) : "",
                     schedule.prompt);
}

std::string render_all(const Listing& listing) {
  std::string lines;
  for (const Schedule& schedule : listing.schedules) lines += render_one(schedule) + '\n';
  return lines.empty() ? "Nothing is scheduled." : lines;
}

class Scheduler {
 public:
  Scheduler(Context& ctx, const Config& config) : config_(config), timers_(ctx) {}

  Task<Schedule> create(const CreateArgs& args, ToolCall& call) {
    const Schedules& schedules = *co_await call.session().view<Schedules>();
    if (text::trim(args.prompt).empty()) co_return fail("INVALID_ARGS", "the prompt is blank");
    if (schedules.pending.size() >= most_pending)
      co_return fail("INVALID_ARGS", "there are {} reminders already; delete some", most_pending);
    const int64_t now = os::now_ms();
    const int64_t due = co_await first_time(config_, args, now);
    if (due <= now || due - now > longest_delay_seconds * 1000)
      co_return fail("INVALID_ARGS", "the time must be in the next ten years; it is now {}", utc_text(now));
    const Schedule schedule{fmt::format("schedule-{}", schedules.created + 1), args.prompt, utc_text(due),
                            args.every_seconds};
    call.session().append(ScheduleChange{"create", schedule});
    co_return schedule;
  }

  static Task<Listing> list(const Nothing& /*args*/, ToolCall& call) {
    co_return {(co_await call.session().view<Schedules>())->pending};
  }

  static Task<Listing> remove(const DeleteArgs& args, ToolCall& call) {
    const Schedules& schedules = *co_await call.session().view<Schedules>();
    if (std::ranges::count(schedules.pending, args.id, &Schedule::id) == 0)
      co_return fail("INVALID_ARGS", "there is no reminder {}", args.id);
    call.session().append(ScheduleChange{.operation = "delete", .id = args.id});
    co_return {schedules.pending};
  }

  // A reminder waits for an idle agent, so that those of a long turn do not pile up, and a cancel discards none.
  void arm(Agent& agent) {
    const Schedule* next = next_of(agent);
    if (!next || agent.status() != AgentStatus::idle) return timers_[agent].cancel();
    // Never at once: a front end that is just ending gets to dispose of the agent first.
    timers_[agent].set(Millis(std::clamp<int64_t>(next->due_ms() - os::now_ms(), 1, longest_timer_ms)),
                       [this, &agent] { dispatch(agent); });
  }

  static const Schedule* next_of(const Agent& agent) {
    const auto* schedules = agent.session().find_view<Schedules>();
    return schedules ? schedules->next() : nullptr;
  }

 private:
  void dispatch(Agent& agent) {
    const Schedule* next = next_of(agent);
    if (!next || agent.context().stop().stop_requested()) return;
    if (next->due_ms() > os::now_ms()) return arm(agent);
    const Schedule due = *next;
    agent.session().append(ScheduleChange{.operation = "dispatch", .id = due.id});
    agent.queue(Message::from_plugin(
        "schedule", "notice",
        tagged("reminder", due.id, fmt::format("You set this for {}:\n{}", due.scheduled_at, due.prompt))));
  }

  const Config& config_;
  PerAgent<Timer> timers_;
};

Result<> apply(Context& ctx, const Config& config, Sessions& sessions, Tools& tools) {
  sessions.project<Schedules>(ctx);
  auto& scheduler = ctx.own<Scheduler>(ctx, config);
  ctx.on<AgentCreated>([&](const AgentCreated& event) { scheduler.arm(event.agent); });
  ctx.on<AgentStatusChanged>([&](const AgentStatusChanged& event) { scheduler.arm(event.agent); });
  ctx.on<AgentExpects>([](const AgentExpects& event) {
    const Schedule* next = Scheduler::next_of(event.agent);
    return ready(next ? std::optional(fmt::format("{}, at {}", next->id, next->scheduled_at)) : std::nullopt);
  });
  DSH_TRY(tools.add(
      ctx, Tool<CreateArgs, Schedule>{.name = "schedule_create",
                                      .description =
                                          "Have a prompt start a turn of yours later, once or repeatedly. Give one of "
                                          "after_seconds, every_seconds and at. "
                                          "It fires while this session is open, or else late, when it is next opened.",
                                      .run = std::bind_front(&Scheduler::create, &scheduler),
                                      .render = render_one}));
  DSH_TRY(tools.add(ctx, Tool<Nothing, Listing>{.name = "schedule_list",
                                                .description = "List your pending reminders.",
                                                .run = Scheduler::list,
                                                .render = render_all}));
  DSH_TRY(tools.add(ctx, Tool<DeleteArgs, Listing>{.name = "schedule_delete",
                                                   .description = "Delete a reminder, and list the rest.",
                                                   .run = Scheduler::remove,
                                                   .render = render_all}));
  return {};
}

}  // namespace

Plugin schedule_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
