// Sessions as files: <root>/<project>/<id>/session.jsonl.zstd, or session.jsonl.
#include <algorithm>

#include "kernel/launch.h"
#include "kernel/plugin.h"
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
    fields.optional("packChunks", writing.pack_chunks);
    fields.optional("writeBatchMaxDelayMs", writing.batch_delay_ms).at_least(0);
  }
};

struct Located {
  std::string folder;
  Compression compression;
  int64_t updated_ns;

  std::string path() const { return os::join_path(folder, file_name(compression)); }
  Result<SessionHeader> header() const { return read_header(DSH_TRY(os::File::open_to_read(path())), compression); }
};

// An empty file is what a crash leaves of a session that never got its first event.
std::optional<Located> log_in(const std::string& folder) {
  for (const Compression compression : {Compression::zstd, Compression::none}) {
    const Result<os::FileStatus> status = os::status(os::join_path(folder, file_name(compression)));
    if (status && status->size > 0) return Located{folder, compression, status->modified_ns};
  }
  return {};
}

Result<os::Fd> lock_session(const std::string& folder, std::string_view id) {
  Result<os::Fd> held = os::lock_directory(folder);
  if (held || held.error().code != "LOCKED") return held;
  return fail("SESSION_LOCKED", "session {0} is open in another process. Wait for it, or branch off with `--fork {0}`.",
              id);
}

class Store : public SessionStore {
 public:
  Store(const Config& config, std::string root) : config_(config), root_(std::move(root)) {}

  Task<std::unique_ptr<SessionLog>> create(SessionHeader header) override {
    OpenedFile opened{
        .folder = fmt::format("{}/{}/{}", root_, project_to_file_name(header.cwd), id_to_file_name(header.id)),
        .compression = config_.compression,
        .header = std::move(header)};
    co_await blocking([&] -> Result<> {
      if (locate(opened.header.id))
        return fail("SESSION_ALREADY_EXISTS", "there is already a session {}", opened.header.id);
      DSH_TRY(os::make_private_directories(opened.folder));
      opened.lock = DSH_TRY(lock_session(opened.folder, opened.header.id));
      return {};
    });
    co_return std::make_unique<Log>(std::move(opened), config_.writing);
  }

  Task<std::unique_ptr<SessionLog>> open(std::string id, Access access) override {
    OpenedFile opened;
    co_await blocking([&] -> Result<> {
      const Located found = DSH_TRY(locate(id));
      if (access == Access::write) opened.lock = DSH_TRY(lock_session(found.folder, id));
      os::File file = DSH_TRY(access == Access::write ? os::File::open_to_append(found.path())
                                                      : os::File::open_to_read(found.path()));
      opened.folder = found.folder;
      opened.compression = found.compression;
      opened.header = DSH_TRY(read_header(file, found.compression));
      opened.size = DSH_TRY(file.status()).size;
      opened.file = std::move(file);
      if (opened.header.id != id)
        return fail("DAMAGED", "{} belongs to session {}; name its folder so", found.path(), opened.header.id);
      return {};
    });
    co_return std::make_unique<Log>(std::move(opened), config_.writing);
  }

  Task<std::vector<StoredSession>> list(std::optional<std::string> cwd, size_t limit) override {
    std::vector<StoredSession> sessions;
    co_await blocking([&] -> Result<> {
      for (const Located& found :
           newest_first(cwd ? std::vector{project_to_file_name(*cwd)} : os::list_directory(root_))) {
        if (sessions.size() == limit) break;
        if (const Result<SessionHeader> header = found.header(); !header) {
          sessions.push_back({found.folder.substr(found.folder.rfind('/') + 1), "", found.updated_ns, header.error()});
        } else if (!cwd || header->cwd == *cwd) {
          sessions.push_back({header->id, header->cwd, found.updated_ns, {}});
        }
      }
      return {};
    });
    co_return sessions;
  }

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
  Result<Located> locate(std::string_view id) const {
    const std::string name = id_to_file_name(id);
    for (const std::string& project : os::list_directory(root_)) {
      if (auto found = log_in(fmt::format("{}/{}/{}", root_, project, name))) return std::move(*found);
    }
    return fail("SESSION_NOT_FOUND", "there is no session \"{}\"; `dsh sessions list` shows those there are", id);
  }

  std::vector<Located> newest_first(const std::vector<std::string>& projects) const {
    std::vector<Located> logs;
    for (const std::string& project : projects) {
      const std::string folder = os::join_path(root_, project);
      for (const std::string& name : os::list_directory(folder)) {
        if (auto found = log_in(os::join_path(folder, name))) logs.push_back(std::move(*found));
      }
    }
    std::ranges::sort(logs, std::greater(), &Located::updated_ns);
    return logs;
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
