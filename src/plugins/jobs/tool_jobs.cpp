// The job_output, job_list and job_kill tools, and the notice that tells the model of a job's end.
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/agent/events.h"
#include "plugins/jobs/jobs.h"
#include "plugins/tools/tools.h"

namespace dsh {
namespace {

enum class Delivery : uint8_t { wakeup, quiet };
constexpr auto names_of(Delivery /*tag*/) { return std::to_array<std::string_view>({"wakeup", "quiet"}); }

struct Config {
  int wait_ms = 30'000;
  int max_wait_ms = 600'000;
  Delivery delivery = Delivery::wakeup;
  int max_wakes = 3;

  void describe(Fields& fields) {
    fields.optional("waitTimeoutMs", wait_ms, "For a wait that names no limit.").at_least(1);
    fields.optional("maxWaitTimeoutMs", max_wait_ms, "Caps a wait's own limit.").at_least(1);
    fields.optional("completionDelivery", delivery, "Whether the end of a job wakes an idle agent.");
    fields.optional("maxConsecutiveWakes", max_wakes, "The most wakes between two of the user's messages.").at_least(0);
  }
};

struct OutputArgs {
  std::string id;
  bool wait = false;
  std::optional<double> timeout_ms;

  void describe(Fields& fields) {
    fields.required("job_id", id);
    fields.sparse("wait", wait, "First wait for the job to end.");
    fields.optional("timeout_ms", timeout_ms, "For the wait; 30000 unless given.").at_least(0);
  }
};

struct KillArgs {
  std::string id;
  std::string reason;

  void describe(Fields& fields) {
    fields.required("job_id", id);
    fields.sparse("reason", reason);
  }
};

struct Killed {
  std::string outcome;  // cancellation-requested or already-finished
  JobInfo job;

  void describe(Fields& fields) {
    fields.required("outcome", outcome);
    fields.required("job", job);
  }
};

std::string render_output(const JobOutput& output) {
  const std::string text = output.text.empty() ? "(no new output)" : output.text;
  return fmt::format("{}{}[status: {}]", text, text.ends_with('\n') ? "" : "\n", output.job.state());
}

std::string render_list(const JobList& list) {
  std::vector<std::string> lines;
  lines.reserve(list.jobs.size());
  for (const JobInfo& job : list.jobs) lines.push_back(job.line());
  if (lines.empty()) lines.emplace_back("There are no jobs.");
  if (list.gone > 0)
    lines.push_back(fmt::format("Earlier jobs that are gone, since a resume or long finished: {}.", list.gone));
  return text::join(lines, "\n");
}

std::string render_kill(const Killed& killed) {
  if (killed.job.finished_at) return fmt::format("Job {} had already ended: {}.", killed.job.id, killed.job.state());
  return fmt::format("Job {} is being stopped.", killed.job.id);
}

// Wakes are counted, because a woken turn may start the job that wakes it again.
void announce_endings(Context& ctx, const Config& config) {
  auto& wakes = ctx.own<StringMap<int>>();
  ctx.on<JobFinished>([&](const JobFinished& event) {
    Agent& agent = event.agent;
    Message notice = Message::from_plugin(
        "tool-jobs", "notice",
        fmt::format("A background job has ended: {}\nRead what it printed with job_output.", event.job.line()));
    const bool wakes_it = !agent.session().progress().in_turn && event.job.status != JobStatus::killed &&
                          config.delivery == Delivery::wakeup && wakes[agent.id()]++ < config.max_wakes;
    wakes_it ? agent.steer(std::move(notice)) : agent.inject(std::move(notice));
  });
  ctx.on<InboxClaimed>([&](const InboxClaimed& event) {
    if (event.message.source.kind == "user") wakes.erase(event.agent.id());
  });
  ctx.on<AgentDisposing>([&](const AgentDisposing& event) -> Task<> {
    wakes.erase(event.agent.id());
    co_return;
  });
}

Result<> apply(Context& ctx, const Config& config, Tools& tools, Jobs& jobs) {
  announce_endings(ctx, config);
  const auto read = [&](const OutputArgs& args, ToolCall& call) {
    const double wait_ms =
        args.wait ? std::min<double>(args.timeout_ms.value_or(config.wait_ms), config.max_wait_ms) : 0;
    return jobs.read(call.agent, args.id, Millis(static_cast<int64_t>(wait_ms)), call.stop);
  };
  const auto list = [&](const Nothing& /*args*/, ToolCall& call) { return jobs.list(call.agent); };
  const auto kill = [&](const KillArgs& args, ToolCall& call) -> Task<Killed> {
    JobInfo job = co_await jobs.kill(call.agent, args.id, text::one_line(args.reason, 200));
    co_return {job.finished_at ? "already-finished" : "cancellation-requested", std::move(job)};
  };
  DSH_TRY(tools.add(ctx, Tool<OutputArgs, JobOutput>{
                             .name = "job_output",
                             .description = "Get a background job's status and what it printed since you last asked. "
                                            "Wait instead of polling. Jobs end with the session.",
                             .run = read,
                             .render = render_output}));
  DSH_TRY(tools.add(
      ctx, Tool<Nothing, JobList>{
               .name = "job_list", .description = "List your background jobs.", .run = list, .render = render_list}));
  DSH_TRY(tools.add(ctx, Tool<KillArgs, Killed>{.name = "job_kill",
                                                .description = "Stop a background job and all that it started.",
                                                .run = kill,
                                                .render = render_kill}));
  return {};
}

}  // namespace

Plugin tool_jobs_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
