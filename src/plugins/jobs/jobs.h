// The `jobs` seam: work of any kind that goes on after the call that started it. A job belongs to one agent, which
// alone can see it, and ends with that agent.
#pragma once

#include "plugins/agent/agent.h"
#include "plugins/sandbox/sandbox.h"

namespace dsh {

enum class JobStatus : uint8_t { running, stopping, completed, killed, failed };
constexpr auto names_of(JobStatus /*tag*/) {
  return std::to_array<std::string_view>({"running", "stopping", "completed", "killed", "failed"});
}

struct JobInfo {
  std::string id;  // `<kind>-<n>`, never used twice in a session.
  std::string kind;
  std::string label;
  JobStatus status = JobStatus::running;
  std::string detail;
  int64_t started_at = 0;
  std::optional<int64_t> finished_at;

  // Such as `failed, exit code: 3`.
  std::string state() const { return fmt::format("{}{}{}", name_of(status), detail.empty() ? "" : ", ", detail); }
  std::string line() const { return fmt::format("{} [{}] {}", id, state(), label); }

  void describe(Fields& fields) {
    fields.required("id", id);
    fields.required("kind", kind);
    fields.required("label", label);
    fields.required("status", status);
    fields.sparse("detail", detail);
    fields.required("startedAt", started_at);
    fields.optional("finishedAt", finished_at);
  }
};

// What the work is given.
struct JobLink {
  Stop stop;           // The work must end soon after this fires.
  Stop in_background;  // Fires once no call is waiting for it.
  std::function<void(std::string_view bytes)> print;
};

struct JobEnding {
  bool failed = false;
  std::string detail;
};

struct JobSpec {
  Context* provider = nullptr;  // The plugin whose code `run` is. Its unloading ends the job.
  std::string kind;
  std::string label;
  SandboxMode mode = SandboxMode::read_only;  // The job ends if its session is narrowed to less.
  std::function<Task<JobEnding>(JobLink link)> run;
};

struct JobOutput {
  std::string text;
  JobInfo job;

  void describe(Fields& fields) {
    fields.required("text", text);
    fields.required("job", job);
  }
};

struct JobList {
  std::vector<JobInfo> jobs;
  int gone = 0;  // Started in this session, and no longer known: before a resume, or long finished.

  void describe(Fields& fields) {
    fields.required("jobs", jobs);
    fields.sparse("gone", gone);
  }
};

// A job has ended, and its owner neither waited for that nor asked for it.
struct JobFinished {
  static constexpr std::string_view name = "job/finished";
  using Mode = Emit;

  Agent& agent;
  JobInfo job;

  void describe(Fields& fields) { fields.required("job", job); }
};

class Jobs {
 public:
  static constexpr std::string_view key = "jobs";
  virtual ~Jobs() = default;

  // Fails with JOB_LIMIT.
  virtual Task<JobInfo> start(Agent& owner, JobSpec spec) = 0;
  // Waits for the work, and fails as it does. It becomes a job, which is returned, only if sent to the background.
  virtual Task<std::optional<JobInfo>> run_in_foreground(Agent& owner, JobSpec spec, Stop stop) = 0;
  // Makes jobs of all that `run_in_foreground` is waiting for. Fails with JOB_NOT_FOUND or JOB_LIMIT.
  virtual Task<std::vector<JobInfo>> send_to_background(Agent& owner) = 0;

  virtual Task<JobList> list(Agent& owner) = 0;
  // What it has printed since the last read, after waiting up to `patience` for its end. Fails with JOB_NOT_FOUND.
  virtual Task<JobOutput> read(Agent& owner, std::string id, Millis patience, Stop stop) = 0;
  // Only asks it to stop, and returns its state after that. Fails with JOB_NOT_FOUND.
  virtual Task<JobInfo> kill(Agent& owner, std::string id, std::string reason) = 0;
};

}  // namespace dsh
