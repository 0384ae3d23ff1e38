#include "plugins/checkpoints/checkpoints.h"

#include "base/os/file.h"
#include "base/os/system.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/session/sessions.h"
#include "plugins/world/worlds.h"

namespace dsh {

using namespace checkpoint;

namespace {

constexpr int64_t batch_bytes = 2 << 20;
constexpr size_t batch_files = 2000;
constexpr Millis lock_patience{30'000};
constexpr Millis lock_interval{5};
constexpr int64_t file_clock_lag_ms = 20;

void apply(Context& ctx, const Checkpoints::Config& config, Worlds& worlds, Sandbox& sandbox, Launch& launch) {
  auto& checkpoints = ctx.provide<Checkpoints>(config, worlds, sandbox, launch.home);
  ctx.on<SessionDeleted>([&](const SessionDeleted& deleted) -> Task<> {
    if (const Result<> freed = co_await attempt(checkpoints.forget(deleted.id)); !freed)
      ctx.notice(fmt::format("the checkpoints of session {} stay: {}", deleted.id, freed.error().message));
  });
}

}  // namespace

Checkpoints::Checkpoints(const Config& config, Worlds& worlds, Sandbox& sandbox, std::string home)
    : config_(config),
      worlds_(worlds),
      sandbox_(sandbox),
      home_(std::move(home)),
      path_(os::join_path(home_, "checkpoints/store.db")) {}

bool Checkpoints::may_write(std::string_view tool) const {
  return std::ranges::none_of(config_.read_only_tools, [&](std::string_view name) {
    return name.ends_with('*') ? tool.starts_with(name.substr(0, name.size() - 1)) : tool == name;
  });
}

bool Checkpoints::has_store() const { return os::is_listed(path_); }

Task<bool> Checkpoints::knows(std::string root) {
  if (!has_store()) co_return false;
  int64_t id = 0;
  co_await with_store([&](Store& store) -> Result<> {
    id = DSH_TRY(store.workspace_at(root));
    return {};
  });
  co_return id != 0;
}

Task<> Checkpoints::with_store(std::function<Result<>(Store&)> work) {
  const Turnstile::Pass pass = co_await store_line_->enter();
  Result<> done = co_await attempt(blocking([&] -> Result<> {
    if (!store_) store_ = DSH_TRY(Store::open(path_));
    return work(*store_);
  }));
  if (!done && done.error().code == "DAMAGED")
    done.error().message += fmt::format("; if that lasts, delete {} to start afresh", os::parent_path(path_));
  co_await std::move(done);
}

Task<> Checkpoints::use(std::function<Result<>(Store&)> work) {
  co_await with_store([&](Store& store) { return store.atomically([&] { return work(store); }); });
}

Task<> Checkpoints::sync() { return with_store(&Store::sync); }

std::shared_ptr<Checkpoints::Workspace> Checkpoints::workspace(const std::string& root) {
  std::shared_ptr<Workspace> shared = workspaces_[root].lock();
  if (!shared) {
    shared = std::shared_ptr<Workspace>(std::make_unique<Workspace>().release(), [this, root](Workspace* unused) {
      workspaces_.erase(root);
      std::default_delete<Workspace>()(unused);
    });
    workspaces_[root] = shared;
  }
  return shared;
}

Task<os::Fd> Checkpoints::lock(std::string root, Stop stop) const {
  for (Millis waited{0}; waited < lock_patience; waited += lock_interval) {
    Result<os::Fd> held = Store::lock(path_, root);
    if (held || held.error().code != "LOCKED") co_return co_await std::move(held);
    co_await sleep_for(lock_interval, stop);
  }
  co_return fail("BUSY", "another dsh is still taking or restoring a checkpoint of {}", root);
}

Task<Checkpoints::Claim> Checkpoints::claim(Policy policy, Stop stop) {
  Turnstile::Pass pass = co_await workspace(policy.workspace)->line->enter(stop);
  os::Fd held = co_await lock(policy.workspace, stop);
  co_return {std::move(pass), std::move(held), std::move(policy)};
}

Task<Snapshot> Checkpoints::take(Policy policy, Stop stop) {
  const std::shared_ptr<Workspace> shared = workspace(policy.workspace);
  const int64_t begun_before = shared->scans_begun;
  Claim claim{co_await shared->line->enter(stop), {}, std::move(policy)};
  if (shared->latest_scan > begun_before) co_return shared->latest;
  claim.lock = co_await lock(claim.policy.workspace, stop);
  const int64_t number = ++shared->scans_begun;
  shared->latest = co_await scan(claim, stop);
  shared->latest_scan = number;
  co_await use([&](Store& store) { return store.keep_within(config_.quota_bytes); });
  co_return shared->latest;
}

// The secrets are named although a confined world cannot read them, since a world with full access can.
Scan Checkpoints::scan_request(const std::string& root) const {
  Scan request{
      root, {}, config_.max_entries, config_.max_file_bytes, config_.max_ignored_file_bytes, config_.time_limit_ms};
  std::vector<std::string> hidden = sandbox_.hidden_paths();
  hidden.insert(hidden.end(), {home_, os::parent_path(path_)});
  for (const std::string& path : hidden) {
    if (path != root && os::is_within(path, root))
      request.secrets.push_back(path.substr(root == "/" ? 1 : root.size() + 1));
  }
  return request;
}

Task<Snapshot> Checkpoints::scan(const Claim& claim, Stop stop) {
  const std::string& root = claim.policy.workspace;
  const Millis limit(config_.time_limit_ms);
  const std::shared_ptr<World> world = co_await worlds_.acquire(claim.policy, stop);
  Known known;
  co_await use([&](Store& store) -> Result<> {
    known = DSH_TRY(store.known(root));
    return {};
  });
  const auto found = co_await world->call(scan_request(root), stop, limit, std::move(known.signatures));
  Snapshot now;
  co_await use([&](Store& store) -> Result<> {
    now = DSH_TRY(store.record(known, found.value, found.bytes));
    return {};
  });

  // What has just changed comes first. The rest leaves room for it, and after the first scan gets little time.
  const int64_t budget = config_.quota_bytes / 4;
  const bool is_first = known.latest.generation == 0;
  if (!is_first && now.generation != known.latest.generation) co_await copy_in(*world, root, now, budget, limit, stop);
  co_await copy_in(*world, root, {now.workspace, 0}, budget - budget / 4, is_first ? limit : limit / 10, stop);
  co_return now;
}

Task<> Checkpoints::copy_in(World& world, std::string root, Snapshot since, int64_t budget, Millis limit, Stop stop) {
  const int64_t deadline = os::now_ms() + limit.count();
  std::vector<File> files;
  co_await use([&](Store& store) -> Result<> {
    files = DSH_TRY(store.unread(since, budget));
    return {};
  });
  for (std::span<const File> rest = files; !rest.empty() && os::now_ms() <= deadline;) {
    if (stop.stop_requested()) co_await aborted();
    Packer wanted;
    size_t count = 0;
    for (int64_t bytes = 0; count < std::min(rest.size(), batch_files) && bytes < batch_bytes; ++count) {
      wanted.text(rest[count].path).entry(rest[count].entry);
      bytes += rest[count].entry.size;
    }
    const auto fetched = co_await world.call(Fetch{root}, stop, limit, wanted.take());
    co_await use([&](Store& store) { return store.fill(since.workspace, rest.first(count), fetched.bytes); });
    rest = rest.subspan(count);
  }
}

Task<std::set<std::string>> Checkpoints::older_than(const Claim& claim, std::vector<std::string> paths, int64_t time_ms,
                                                    Stop stop) {
  std::set<std::string> older;
  for (std::span<const std::string> rest = paths; !rest.empty();) {
    const std::span<const std::string> batch = rest.first(std::min(rest.size(), batch_files));
    rest = rest.subspan(batch.size());
    Packer wanted;
    for (const std::string& path : batch) wanted.text(path);
    const std::shared_ptr<World> world = co_await worlds_.acquire(claim.policy, stop);
    const auto found = co_await world->call(Ages{{claim.policy.workspace}}, stop, {}, wanted.take());
    Unpacker times(found.bytes);
    for (const std::string& path : batch) {
      if (const int64_t since = times.number(); since != 0 && since < time_ms - file_clock_lag_ms) older.insert(path);
    }
    co_await times.finish();
  }
  co_return older;
}

Task<> Checkpoints::replace(const Claim& claim, Change change, Stop stop) {
  Packer request;
  request.text(change.path);
  co_await with_store([&](Store& store) -> Result<> {
    for (const Entry& side : {change.before, change.after}) request.entry(side).text(DSH_TRY(store.bytes(side)));
    return {};
  });
  const std::shared_ptr<World> world = co_await worlds_.acquire(claim.policy, stop);
  co_await world->call(Replace{{claim.policy.workspace}}, stop, {}, request.take());
}

Task<std::vector<std::string>> Checkpoints::audit(const Claim& claim) {
  const std::shared_ptr<World> world = worlds_.find(claim.policy);
  co_return world ? co_await world->take_findings() : std::vector<std::string>();
}

Task<> Checkpoints::forget(std::string session) {
  if (!has_store()) co_return;
  co_await use([&](Store& store) { return store.forget({&session, 1}); });
  co_await with_store(&Store::shrink);
}

Task<int64_t> Checkpoints::reclaim(std::function<Task<std::set<std::string>>()> stored, bool dry_run) {
  if (!has_store()) co_return 0;
  // The owners are read first, so that a session made meanwhile is not taken for a lost one.
  std::vector<std::string> lost;
  co_await use([&](Store& store) -> Result<> {
    lost = DSH_TRY(store.sessions());
    return {};
  });
  const std::set<std::string> kept = co_await stored();
  std::erase_if(lost, [&](const std::string& id) { return kept.contains(id); });

  int64_t freed = 0;
  const Result<> swept = co_await attempt(use([&](Store& store) -> Result<> {
    const int64_t before = DSH_TRY(store.used_bytes());
    DSH_TRY(lost.empty() ? store.sweep() : store.forget(lost));
    freed = before - DSH_TRY(store.used_bytes());
    return dry_run ? aborted() : Result<>();  // A failure rolls it back.
  }));
  if (!swept && swept.error().code != "ABORTED") co_await swept;
  if (!dry_run) co_await with_store(&Store::shrink);
  co_return std::max<int64_t>(freed, 0);
}

Plugin checkpoints_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
