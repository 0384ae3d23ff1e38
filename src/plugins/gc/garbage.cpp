#include "plugins/gc/garbage.h"

#include "base/os/folder.h"
#include "base/os/system.h"
#include "plugins/agent/lineage.h"
#include "plugins/attachments/attachments.h"
#include "plugins/attachments/mentions.h"
#include "plugins/sandbox/tool_caches.h"
#include "plugins/session/paths.h"
#include "plugins/subagents/roster.h"

namespace dsh {
namespace {

// A file is written before the event that refers to it, so a young one may be about to be needed.
constexpr int64_t grace_ms = int64_t{24} * 60 * 60 * 1000;
constexpr int64_t ns_per_ms = 1'000'000;
constexpr std::string_view empty_session = "empty session folder";

constexpr int64_t tool_cache_grace_ms = 30LL * 24 * 3600 * 1000;

bool is_young(const os::TreeSize& size, int64_t grace = grace_ms) {
  return size.newest_ns / ns_per_ms > os::now_ms() - grace;
}

void add_if_old(std::vector<Leftover>& files, std::string_view kind, std::string path, int64_t grace = grace_ms) {
  if (const os::TreeSize size = os::measure_tree(path); !is_young(size, grace))
    files.push_back({kind, std::move(path), size.bytes});
}

// What the logs that stay refer to.
struct Needs {
  Digests attachments;
  std::set<std::string, std::less<>> spill_folders;
  std::set<std::string, std::less<>> sessions;  // Their subagents, and those that they work for.
  std::string doubt;                            // Why they may refer to more.

  void hear(const std::string& session_id, const SessionEvent& event) {
    constexpr std::string_view spill = "/spill/";
    if (event.type == logged::AssistantChunk::type) return;
    if (const auto* child = event.as<logged::ChildState>(); child && child->parent_id == session_id)
      sessions.insert(child->id);
    const std::string text = to_json_text(event);
    collect_digests(text, attachments);
    for (size_t at = text.find(spill); at < text.size(); at = text.find(spill, at + 1)) {
      const size_t start = at + spill.size();
      spill_folders.insert(text.substr(start, text.find_first_of("/\\\" ", start) - start));
    }
  }

  Task<> read(SessionStore& store, const SessionStamp& stamp) {
    const auto log = co_await attempt(store.open_stamped(stamp));
    if (!log && log.error().code == "SESSION_NOT_FOUND") co_return;
    if (log && is_subagent((*log)->header())) sessions.insert((*log)->header().parent_session);
    const Result<Replayed> replayed =
        log ? co_await attempt(replay_log(**log, {}, std::bind_front(&Needs::hear, this, stamp.id)))
            : Failed(log.error());
    if (!replayed || !replayed->damage.empty()) doubt = fmt::format("session {} cannot be read whole", stamp.id);
  }
};

struct Sorter {
  SessionStore& store;
  const Launch& launch;
  std::optional<int64_t> cutoff_ms;
  Stop stop;
  Needs needs;
  std::set<int64_t> read_versions;
  std::set<std::string, std::less<>> stored_names;
  Garbage garbage;

  bool has_needed_spill(const std::string& id) const {
    const std::string name = id_to_file_name(id);
    return (!needs.doubt.empty() || needs.spill_folders.contains(name)) &&
           os::status(os::join_path(launch.spill_folder(), name));
  }

  Task<bool> may_go(const SessionStamp& stamp) {
    if (!cutoff_ms || stamp.updated_ns / ns_per_ms >= *cutoff_ms) co_return false;
    std::string reason;
    if (needs.sessions.contains(stamp.id)) {
      reason = "its parent or one of its subagents stays";
    } else if (has_needed_spill(stamp.id)) {
      reason = needs.doubt.empty() ? "another session refers to its spilled output" : needs.doubt;
    } else if (const auto log = co_await attempt(store.open(stamp.id, Access::write)); !log) {
      reason = log.error().code == "SESSION_LOCKED" ? "it is open" : log.error().message;
    }
    if (!reason.empty()) garbage.kept.push_back(fmt::format("session {}: {}", stamp.id, reason));
    co_return reason.empty();
  }

  // A session that stays can make an old one stay, and that one another. So this ends when no more do.
  Task<> sort_sessions(bool reads_logs) {
    for (std::optional<std::vector<std::string>> earlier; earlier != garbage.old_sessions;) {
      if (!stored_names.empty()) earlier = std::exchange(garbage, {}).old_sessions;
      const std::vector<SessionStamp> stamps = co_await store.stamps();
      if (stamps.empty()) break;
      for (const SessionStamp& stamp : stamps) {
        if (stop.stop_requested()) co_await aborted();
        stored_names.insert(id_to_file_name(stamp.id));
        if (co_await may_go(stamp)) {
          garbage.old_sessions.push_back(stamp.id);
        } else if (reads_logs && read_versions.insert(stamp.version).second) {
          co_await needs.read(store, stamp);
        }
      }
    }
  }
};

std::vector<std::string> entries_of(const std::string& folder) {
  std::vector<std::string> paths = os::list_directory(folder);
  for (std::string& path : paths) path = os::join_path(folder, path);
  return paths;
}

std::string_view name_in(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// What a crash leaves of a session before its first event: nothing, or an empty log.
bool is_empty_session(const std::string& folder) {
  const Result<os::FileStatus> status = os::status(folder);
  return status && status->kind == os::FileKind::directory &&
         std::ranges::all_of(entries_of(folder), [](const std::string& path) {
           return name_in(path).starts_with("session.jsonl") && os::measure_tree(path).bytes == 0;
         });
}

}  // namespace

Task<Garbage> find_garbage(Sessions& sessions, SessionStore& store, const Launch& launch,
                           std::optional<int64_t> cutoff_ms, Stop stop) {
  // Files are listed before logs are read, so that whatever refers to one of them is seen.
  std::vector<Leftover> certain;
  std::vector<Leftover> spills;
  std::vector<Leftover> objects;
  co_await blocking([&] -> Result<> {
    for (std::string& path : entries_of(launch.spill_folder())) add_if_old(spills, "spilled output", std::move(path));
    for (std::string& path : entries_of(os::join_path(launch.home, tool_caches_folder)))
      add_if_old(certain, "tool cache", std::move(path), tool_cache_grace_ms);
    std::vector<std::string> folders = entries_of(os::join_path(launch.home, attachment_objects_folder));
    folders.push_back(launch.home);
    for (const std::string& folder : folders) {
      for (const std::string& path : entries_of(folder)) {
        if (name_in(path).starts_with(".staged-")) add_if_old(certain, "temporary file", path);
        if (folder != launch.home && name_in(path).size() == 64) add_if_old(objects, "attachment", path);
      }
    }
    for (const std::string& project : entries_of(store.location())) {
      for (const std::string& folder :
           name_in(project).starts_with("--") ? entries_of(project) : std::vector<std::string>()) {
        if (is_empty_session(folder)) add_if_old(certain, empty_session, folder);
      }
    }
    return {};
  });

  Sorter sorter{store, launch, cutoff_ms, std::move(stop), {.doubt = sessions.hidden_sessions()}};
  co_await sorter.sort_sessions(cutoff_ms || !spills.empty() || !objects.empty());
  const Needs& needs = sorter.needs;
  Garbage garbage = std::move(sorter.garbage);
  std::erase_if(spills, [&](const Leftover& spill) {
    return sorter.stored_names.contains(name_in(spill.path)) || needs.spill_folders.contains(name_in(spill.path));
  });
  std::erase_if(objects, [&](const Leftover& object) { return needs.attachments.contains(name_in(object.path)); });
  garbage.files = std::move(certain);
  if (needs.doubt.empty()) {
    std::ranges::move(spills, std::back_inserter(garbage.files));
    std::ranges::move(objects, std::back_inserter(garbage.files));
  } else if (!spills.empty() || !objects.empty()) {
    garbage.kept.push_back("all spilled output and attachments: " + needs.doubt);
  }
  co_return garbage;
}

Result<bool> remove_leftover(const Leftover& leftover) {
  const Result<os::Fd> lock = leftover.kind == empty_session ? os::lock_directory(leftover.path) : os::Fd();
  if (!lock || is_young(os::measure_tree(leftover.path))) return false;
  DSH_TRY(os::remove_tree(leftover.path));
  return true;
}

}  // namespace dsh
