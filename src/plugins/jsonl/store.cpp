// Sessions as files: <root>/<project>/<id>/session.jsonl.zstd, or session.jsonl.
#include <algorithm>
#include <atomic>

#include "base/os/folder.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/agent/lineage.h"
#include "plugins/jsonl/log.h"
#include "plugins/session/paths.h"

namespace dsh {
namespace {

using namespace jsonl;

struct Config {
  std::string root = "sessions";
  Compression compression = Compression::zstd;
  WriteOptions writing;

  void describe(Fields& fields) {
    fields.optional("root", root, "Relative to the home.");
    fields.optional("compression", compression, "For new sessions; an existing one keeps its own.");
    fields.optional("packChunks", writing.pack_chunks, "Store a run of streamed deltas as one line.");
    fields.optional("writeBatchMaxDelayMs", writing.batch_delay_ms, "The longest that an event waits in memory.")
        .at_least(0);
  }
};

struct Located {
  std::string folder;
  Compression compression;

  std::string path() const { return os::join_path(folder, file_name(compression)); }
  Result<SessionHeader> header() const { return read_header(DSH_TRY(os::File::open_to_read(path())), compression); }
};

// An empty file is what a crash leaves of a session that never got its first event.
std::optional<Located> log_in(const std::string& folder) {
  for (const Compression compression : {Compression::zstd, Compression::none}) {
    const Result<os::FileStatus> status = os::status(os::join_path(folder, file_name(compression)));
    if (status && status->size > 0) return Located{folder, compression};
  }
  return {};
}

Result<os::Fd> lock_session(const std::string& folder, std::string_view id) {
  Result<os::Fd> held = os::lock_directory(folder);
  if (held || held.error().code != "LOCKED") return held;
  return session_locked(id);
}

// Part of a project's folder: small enough that threads can share one large project.
struct Slice {
  std::shared_ptr<const std::string> project;
  std::vector<std::string> names;
  std::vector<SessionStamp> stamps;

  void look() {
    const os::Folder folder(*project);
    stamps.reserve(names.size());
    std::string path;
    for (std::string& name : names) {
      for (const Compression compression : {Compression::zstd, Compression::none}) {
        const auto stamp = folder.stamp(path.assign(name).append("/").append(file_name(compression)));
        if (!stamp || stamp->size == 0) continue;
        stamps.push_back({file_name_to_id(std::move(name)), stamp->version, stamp->modified_ns, project});
        break;
      }
    }
  }
};

// Looks at every log, since nothing less would show one that was overwritten by hand.
Task<std::vector<SessionStamp>> survey(std::vector<std::string> projects) {
  constexpr size_t slice_size = 256;
  constexpr size_t max_threads = 3;
  std::vector<Slice> slices;
  co_await blocking([&] -> Result<> {
    for (std::string& path : projects) {
      const auto project = std::make_shared<const std::string>(std::move(path));
      for (size_t count = 0; std::string & name : os::Folder(*project).names()) {
        if (count++ % slice_size == 0) slices.push_back({project});
        slices.back().names.push_back(std::move(name));
      }
    }
    return {};
  });
  std::atomic<size_t> taken = 0;
  TaskScope threads;
  for (size_t count = 0; count < std::min(max_threads, slices.size()); ++count) {
    threads.spawn(blocking([&] -> Result<> {
      for (size_t next = taken++; next < slices.size(); next = taken++) slices[next].look();
      return {};
    }));
  }
  co_await threads.join();
  std::vector<SessionStamp> stamps;
  stamps.reserve(slices.size() * slice_size);
  for (Slice& slice : slices) std::ranges::move(slice.stamps, std::back_inserter(stamps));
  co_return stamps;
}

class Store : public SessionStore {
 public:
  Store(const Config& config, std::string root) : config_(config), root_(std::move(root)) {}

  const std::string& location() const override { return root_; }

  Task<std::unique_ptr<SessionLog>> create(SessionHeader header) override {
    OpenedFile opened{
        .folder = fmt::format("{}/{}/{}", root_, project_to_file_name(header.cwd), id_to_file_name(header.id)),
        .compression = config_.compression,
        .header = std::move(header)};
    co_await blocking([&] -> Result<> {
      if (locate(opened.header.id)) return session_exists(opened.header.id);
      DSH_TRY(os::make_private_directories(opened.folder));
      opened.lock = DSH_TRY(lock_session(opened.folder, opened.header.id));
      // An import may come back to the empty file that a full disk left.
      if (log_in(opened.folder)) return session_exists(opened.header.id);
      return os::remove_tree(os::join_path(opened.folder, file_name(opened.compression)));
    });
    co_return std::make_unique<Log>(std::move(opened), config_.writing);
  }

  Task<std::unique_ptr<SessionLog>> open(std::string id, Access access) override {
    return open_in(std::move(id), access, nullptr);
  }
  Task<std::unique_ptr<SessionLog>> open_stamped(SessionStamp stamp) override {
    return open_in(std::move(stamp.id), Access::read, std::move(stamp.place));
  }

  Task<std::vector<StoredSession>> list(std::optional<std::string> cwd, size_t limit) override {
    std::vector<SessionStamp> found =
        co_await survey(cwd ? std::vector{os::join_path(root_, project_to_file_name(*cwd))} : projects());
    std::ranges::sort(found, std::greater(), &SessionStamp::updated_ns);
    std::vector<StoredSession> sessions;
    co_await blocking([&] -> Result<> {
      for (const SessionStamp& stamp : found) {
        if (sessions.size() == limit) break;
        const Result<Located> log = locate(stamp.id, stamp.place.get());
        if (!log) continue;
        if (const Result<SessionHeader> header = log->header(); !header) {
          sessions.push_back({stamp.id, "", stamp.updated_ns, header.error()});
        } else if ((!cwd || header->cwd == *cwd) && !is_subagent(*header)) {
          sessions.push_back({header->id, header->cwd, stamp.updated_ns, {}});
        }
      }
      return {};
    });
    co_return sessions;
  }

  Task<std::vector<SessionStamp>> stamps() override { return survey(projects()); }

  Task<> remove(std::string id) override {
    co_await blocking([&] -> Result<> {
      const Located found = DSH_TRY(locate(id));
      const os::Fd held = DSH_TRY(lock_session(found.folder, id));
      if (const auto header = found.header(); !header && header.error().code == "UNSUPPORTED_FORMAT")
        return Failed(header.error());
      return os::remove_tree(found.folder);
    });
  }

 private:
  std::vector<std::string> projects() const {
    std::vector<std::string> paths = os::list_directory(root_);
    for (std::string& path : paths) path = os::join_path(root_, path);
    return paths;
  }

  Result<Located> locate(std::string_view id, const std::string* known_project = nullptr) const {
    const std::string name = id_to_file_name(id);
    for (const std::string& project : known_project ? std::vector{*known_project} : projects()) {
      if (auto found = log_in(os::join_path(project, name))) return std::move(*found);
    }
    return no_such_session(id);
  }

  Task<std::unique_ptr<SessionLog>> open_in(std::string id, Access access, std::shared_ptr<const std::string> project) {
    OpenedFile opened;
    co_await blocking([&] -> Result<> {
      const Located found = DSH_TRY(locate(id, project.get()));
      if (access == Access::write) opened.lock = DSH_TRY(lock_session(found.folder, id));
      os::File file = DSH_TRY(access == Access::write ? os::File::open_to_append(found.path())
                                                      : os::File::open_to_read(found.path()));
      opened.folder = found.folder;
      opened.compression = found.compression;
      opened.header = DSH_TRY(read_header(file, found.compression));
      opened.file = std::move(file);
      if (opened.header.id != id)
        return fail("DAMAGED", "{} belongs to session {}; name its folder so", found.path(), opened.header.id);
      return {};
    });
    co_return std::make_unique<Log>(std::move(opened), config_.writing);
  }

  const Config& config_;
  std::string root_;
};

void apply(Context& ctx, const Config& config, Launch& launch) {
  ctx.provide<SessionStore, Store>(config, os::join_path(launch.home, config.root));
}

}  // namespace

Plugin session_persistence_jsonl_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
