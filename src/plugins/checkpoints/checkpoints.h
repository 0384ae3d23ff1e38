// The `checkpoints` service: takes snapshots of workspaces and puts files back. Only a confined world ever opens a
// workspace's files, and only this process opens the store.
#pragma once

#include "base/turnstile.h"
#include "kernel/context.h"
#include "plugins/checkpoints/store.h"
#include "plugins/sandbox/sandbox.h"

namespace dsh {

class World;
class Worlds;

class Checkpoints {
 public:
  static constexpr std::string_view key = "checkpoints";

  struct Config {
    int64_t quota_bytes = int64_t{2} << 30;
    int64_t max_file_bytes = 16 << 20;
    int64_t max_ignored_file_bytes = 64 << 10;
    int64_t max_entries = 200'000;
    int64_t time_limit_ms = 5000;
    std::vector<std::string> read_only_tools{
        "ask_user_question", "interrupt_agent", "list_agents", "report", "team_task_*", "wait_agent",  "create_goal",
        "exit_plan_mode",    "get_goal",        "glob",        "grep",   "job_*",       "memory",      "read",
        "read_image",        "schedule_*",      "session_*",   "skill",  "todo_write",  "update_goal", "web_fetch",
        "web_search"};

    void describe(Fields& fields) {
      fields.optional("quotaBytes", quota_bytes, "For the whole home. One workspace's files may take a quarter.")
          .at_least(1 << 20);
      fields.optional("maxFileBytes", max_file_bytes, "A larger file is not covered.").between(0, 48 << 20);
      fields.optional("maxIgnoredFileBytes", max_ignored_file_bytes, "The same, for a file that git would ignore.")
          .at_least(0);
      fields.optional("maxEntries", max_entries, "Folders beyond so many entries are not covered.").between(1, 1e6);
      fields.optional("timeLimitMs", time_limit_ms, "For listing a workspace, and again for copying from it.")
          .at_least(1);
      fields.optional("readOnlyTools", read_only_tools, "Tools that need no checkpoint. A name may end in `*`.");
    }
  };

  // While it is held, nobody else takes a snapshot of the workspace or restores it.
  struct Claim {
    Turnstile::Pass pass;
    os::Fd lock;
    Policy policy;
  };

  Checkpoints(const Config& config, Worlds& worlds, Sandbox& sandbox, std::string home);

  bool may_write(std::string_view tool) const;
  bool has_store() const;
  // Whether a snapshot of the workspace is stored, so that the next costs little.
  Task<bool> knows(std::string root);
  // Runs `work` as one transaction, off the event loop.
  Task<> use(std::function<Result<>(checkpoint::Store&)> work);
  // Makes all that is stored survive the machine.
  Task<> sync();

  // The workspace as it is at some moment after this call. Callers that wait together share one scan.
  Task<checkpoint::Snapshot> take(Policy policy, Stop stop);
  Task<Claim> claim(Policy policy, Stop stop);
  // Drops nothing, whatever the quota.
  Task<checkpoint::Snapshot> scan(const Claim& claim, Stop stop);
  // Those of the paths whose files are known to be from before that time, and so have only been moved since.
  Task<std::set<std::string>> older_than(const Claim& claim, std::vector<std::string> paths, int64_t time_ms,
                                         Stop stop);
  // Fails, and leaves the path alone, unless it is still as `change.before` says.
  Task<> replace(const Claim& claim, checkpoint::Change change, Stop stop);
  // What the sandbox has quarantined of that work.
  Task<std::vector<std::string>> audit(const Claim& claim);

  Task<> forget(std::string session);
  // Frees the checkpoints of sessions that are not `stored`, and all that nothing holds. Returns the bytes.
  Task<int64_t> reclaim(std::function<Task<std::set<std::string>>()> stored, bool dry_run);

 private:
  struct Workspace {
    std::shared_ptr<Turnstile> line = std::make_shared<Turnstile>();
    int64_t scans_begun = 0;
    int64_t latest_scan = 0;
    checkpoint::Snapshot latest;
  };

  Task<> with_store(std::function<Result<>(checkpoint::Store&)> work);
  std::shared_ptr<Workspace> workspace(const std::string& root);
  Task<os::Fd> lock(std::string root, Stop stop) const;
  checkpoint::Scan scan_request(const std::string& root) const;
  Task<> copy_in(World& world, std::string root, checkpoint::Snapshot since, int64_t budget, Millis limit, Stop stop);

  const Config& config_;
  Worlds& worlds_;
  Sandbox& sandbox_;
  std::string home_;
  std::string path_;
  std::optional<checkpoint::Store> store_;
  std::shared_ptr<Turnstile> store_line_ = std::make_shared<Turnstile>();
  StringMap<std::weak_ptr<Workspace>> workspaces_;
};

}  // namespace dsh
