// Jobs that live in this process. The log only counts them, so that no id is used again after a resume.
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/events.h"
#include "kernel/plugin.h"
#include "plugins/agent/events.h"
#include "plugins/jobs/jobs.h"
#include "plugins/sandbox/policy.h"
#include "plugins/session/sessions.h"
#include "plugins/spill/capture.h"

namespace dsh {
namespace {

constexpr size_t max_finished_jobs = 50;

struct Config {
  int max_running = 10;
  int max_output_bytes = 48'000;
  int64_t max_spill_bytes = 64 << 20;

  void describe(Fields& fields) {
    fields.optional("maxConcurrentJobsPerOwner", max_running, "The most jobs that one agent runs at once.").at_least(1);
    fields.optional("maxOutputBytes", max_output_bytes, "Kept of a job's unread output.").at_least(16);
    fields.optional("maxSpillBytes", max_spill_bytes, "Saved of a job's output beyond that.").at_least(0);
  }
};

struct JobStarted {
  static constexpr std::string_view type = "job/started";
  static constexpr bool ignorable = true;

  std::string id;

  void describe(Fields& fields) { fields.required("id", id); }
};

struct JobCount {
  static constexpr std::string_view key = "job-count/1";

  int started = 0;

  void apply(const SessionEvent& event) { started += event.as<JobStarted>() ? 1 : 0; }
  void describe(Fields& fields) { fields.required("started", started); }
};

struct Job {
  JobSpec spec;
  JobInfo info;  // It has no id while in the foreground.
  std::optional<Capture> unread;
  Canceller stop;
  Canceller in_background;
  std::optional<Error> error;
  int waiters = 0;
  bool end_is_known = false;  // To the owner, which then needs no notice.

  bool is_listed() const { return !info.id.empty(); }
  bool is_finished() const { return info.finished_at.has_value(); }

  void end(std::string reason) {
    if (info.status != JobStatus::running) return;
    info.status = JobStatus::stopping;
    info.detail = std::move(reason);
    stop.cancel();
  }
};
using JobPointer = std::shared_ptr<Job>;

class LocalJobs : public Jobs {
 public:
  LocalJobs(Context& ctx, const Config& config, SpillStore& spill) : ctx_(ctx), config_(config), spill_(spill) {}

  Task<JobInfo> start(Agent& owner, JobSpec spec) override {
    const Context::Hold hold(ctx_);
    const JobPointer job = make_job(owner, std::move(spec));
    co_await enlist(owner, *job);
    launch(owner, job);
    co_return job->info;
  }

  Task<std::optional<JobInfo>> run_in_foreground(Agent& owner, JobSpec spec, Stop stop) override {
    const Context::Hold hold(ctx_);
    const JobPointer job = make_job(owner, std::move(spec));
    const OnStop on_stop(stop, [&] {
      if (!job->is_listed()) job->end("");
    });
    launch(owner, job);
    co_await changed_.until([&] { return job->is_finished() || job->is_listed(); });
    if (job->is_listed()) co_return job->info;
    std::erase(jobs_[owner.id()], job);
    if (job->error) co_return Failed(*job->error);
    co_return std::nullopt;
  }

  Task<std::vector<JobInfo>> send_to_background(Agent& owner) override {
    const Context::Hold hold(ctx_);
    co_await owner.session().view<JobCount>();  // So that nothing below suspends.
    std::vector<JobInfo> moved;
    for (const JobPointer& job : std::vector(jobs_[owner.id()])) {
      if (job->is_listed() || job->info.status != JobStatus::running) continue;
      co_await enlist(owner, *job);
      moved.push_back(job->info);
    }
    if (moved.empty()) co_return fail("JOB_NOT_FOUND", "no command that can go to the background is running");
    co_return moved;
  }

  Task<JobList> list(Agent& owner) override {
    JobList list{.gone = (co_await owner.session().view<JobCount>())->started};
    for (const JobPointer& job : jobs_[owner.id()]) {
      if (job->is_listed()) list.jobs.push_back(job->info);
    }
    list.gone -= static_cast<int>(list.jobs.size());
    co_return list;
  }

  Task<JobOutput> read(Agent& owner, std::string id, Millis patience, Stop stop) override {
    const JobPointer job = co_await find(owner, std::move(id));
    if (patience > Millis(0)) {
      Canceller limit(stop);
      limit.cancel_after(patience);
      ++job->waiters;
      std::ignore = co_await attempt(changed_.until([&] { return job->is_finished(); }, limit.token()));
      --job->waiters;
      if (stop.stop_requested()) co_return aborted();
    }
    if (!job->is_finished()) co_return {job->unread->take().text, job->info};
    std::optional<Capture> rest = std::exchange(job->unread, std::nullopt);
    co_return {rest ? std::move(*rest).finish().text : "", job->info};
  }

  Task<JobInfo> kill(Agent& owner, std::string id, std::string reason) override {
    const JobPointer job = co_await find(owner, std::move(id));
    job->end_is_known = true;
    job->end(std::move(reason));
    co_return job->info;
  }

  Task<> narrow(Agent& owner, SandboxMode mode) {
    std::vector<JobPointer> wider = jobs_[owner.id()];
    std::erase_if(wider, [&](const JobPointer& job) { return job->spec.mode <= mode; });
    for (const JobPointer& job : wider) job->end(fmt::format("the sandbox mode became {}", name_of(mode)));
    co_await changed_.until([&] { return std::ranges::all_of(wider, &Job::is_finished); });
  }

  Task<> release(std::string owner) {
    const std::vector<JobPointer> owned = jobs_[owner];
    for (const JobPointer& job : owned) {
      if (job->info.status == JobStatus::running)
        ctx_.notice(fmt::format("job {} was ended with its session: {}", job->info.id, job->info.label));
      job->end_is_known = true;
      job->end("its session ended");
    }
    co_await changed_.until([&] { return std::ranges::all_of(owned, &Job::is_finished); });
    jobs_.erase(owner);
  }

 private:
  JobPointer make_job(const Agent& owner, JobSpec spec) const {
    auto job = std::make_shared<Job>();
    job->info = {.kind = spec.kind, .label = spec.label, .started_at = os::now_ms()};
    job->spec = std::move(spec);
    job->unread.emplace(config_.max_output_bytes, config_.max_spill_bytes,
                        [this, &info = job->info, session = owner.id()] -> Result<std::unique_ptr<SpillFile>> {
                          if (info.id.empty()) return nullptr;  // In the foreground, the call keeps the output.
                          return spill_.create(session, info.id);
                        });
    return job;
  }

  Task<> enlist(Agent& owner, Job& job) {
    const int number = (co_await owner.session().view<JobCount>())->started + 1;
    std::vector<JobPointer>& owned = jobs_[owner.id()];
    const auto is_live = [](const JobPointer& other) { return other->is_listed() && !other->is_finished(); };
    if (std::ranges::count_if(owned, is_live) >= config_.max_running)
      co_await fail("JOB_LIMIT", "{} jobs are running, which is the limit; wait for one, or kill one",
                    config_.max_running);
    if (std::cmp_greater_equal(std::ranges::count_if(owned, &Job::is_finished), max_finished_jobs))
      owned.erase(std::ranges::find_if(owned, &Job::is_finished));
    job.info.id = fmt::format("{}-{}", job.info.kind, number);
    owner.session().append(JobStarted{job.info.id});
    job.in_background.cancel();
    changed_.notify();
  }

  void launch(Agent& owner, const JobPointer& job) {
    jobs_[owner.id()].push_back(job);
    ctx_.spawn([this, &owner, job] { return work(owner, *job); });
  }

  Task<> work(Agent& owner, Job& job) {
    const Context::Hold hold(*job.spec.provider);
    const auto unloading = [&job] {
      job.end_is_known = true;
      job.end("its plugin was unloaded");
    };
    const OnStop on_unload(ctx_.stop(), unloading);
    const OnStop on_provider_unload(job.spec.provider->stop(), unloading);
    const auto run = std::exchange(job.spec.run, nullptr);
    const Result<JobEnding> ending = co_await attempt(
        run({job.stop.token(), job.in_background.token(), [&job](std::string_view bytes) { job.unread->add(bytes); }}));

    if (!ending) job.error = ending.error();
    if (job.info.status == JobStatus::stopping) {
      job.info.status = JobStatus::killed;
    } else {
      job.info.status = !ending || ending->failed ? JobStatus::failed : JobStatus::completed;
      job.info.detail = ending ? ending->detail : ending.error().message;
    }
    job.info.finished_at = os::now_ms();
    changed_.notify();
    if (job.is_listed() && !job.end_is_known && job.waiters == 0) emit(owner.scope(), JobFinished{owner, job.info});
  }

  Task<JobPointer> find(Agent& owner, std::string id) {
    for (const JobPointer& job : jobs_[owner.id()]) {
      if (job->is_listed() && job->info.id == id) co_return job;
    }
    const int gone = (co_await list(owner)).gone;
    co_return fail("JOB_NOT_FOUND", "there is no job \"{}\"{}; job_list shows those that there are",
                   text::one_line(id, 100),
                   gone > 0 ? ". Jobs from before this session was resumed are gone, as are long-finished ones" : "");
  }

  Context& ctx_;
  const Config& config_;
  SpillStore& spill_;
  StringMap<std::vector<JobPointer>> jobs_;  // By owner, oldest first.
  Condition changed_;
};

void apply(Context& ctx, const Config& config, Sessions& sessions, SpillStore& spill, SandboxPolicy& policies) {
  auto& jobs = ctx.provide<Jobs, LocalJobs>(ctx, config, spill);
  sessions.project<JobCount>(ctx);
  // First, so that a job is known to be killed before its processes are.
  ctx.on<AgentDisposing>([&jobs](const AgentDisposing& event) { return jobs.release(event.agent.id()); },
                         {.prepend = true});
  ctx.on<SandboxNarrowed>(
      [&](const SandboxNarrowed& event) {
        return jobs.narrow(event.agent, policies.for_session(event.agent.session()).mode);
      },
      {.prepend = true});
}

}  // namespace

Plugin jobs_local_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
