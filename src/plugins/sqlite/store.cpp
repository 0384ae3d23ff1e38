// Sessions as rows of one SQLite database.
#include "plugins/sqlite/store.h"

#include "base/os/file.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/session/records.h"
#include "plugins/sqlite/log.h"

namespace dsh {
namespace {

using namespace sqlite;

class Store : public SessionStore {
 public:
  Store(Context& ctx, const StoreConfig& config, std::string path) : ctx_(ctx), connection_(config, std::move(path)) {}

  const std::string& location() const override { return connection_.path(); }

  Task<std::unique_ptr<SessionLog>> create(SessionHeader header) override {
    OpenedRow row{.header = std::move(header)};
    co_await connection_.use([&](Database& database) -> Result<> {
      Result<os::Fd> lock = connection_.lock(row.header.id);
      if (DSH_TRY(key_of(database, row.header.id)) != 0) return session_exists(row.header.id);
      row.lock = DSH_TRY(std::move(lock));
      return {};
    });
    co_return make_log(ctx_, connection_, std::move(row));
  }

  Task<std::unique_ptr<SessionLog>> open(std::string id, Access access) override {
    OpenedRow row;
    if (!exists()) co_return no_such_session(id);
    co_await connection_.use([&](Database& database) -> Result<> {
      if (access == Access::write) row.lock = DSH_TRY(connection_.lock(id));
      Result<SessionHeader> header = no_such_session(id);
      DSH_TRY(database.run("SELECT key, header FROM sessions WHERE id = ?", {id}, [&](const Row& found) {
        row.key = found.integer(0);
        header = parse_header(id, found.bytes(1));
      }));
      row.header = DSH_TRY(std::move(header));
      return {};
    });
    co_return make_log(ctx_, connection_, std::move(row));
  }

  Task<std::vector<StoredSession>> list(std::optional<std::string> cwd, size_t limit) override {
    std::vector<StoredSession> sessions;
    const auto add = [&](const Row& row) {
      auto& session = sessions.emplace_back(std::string(row.bytes(0)), std::string(row.bytes(1)), row.integer(2));
      if (const auto header = parse_header(session.id, row.bytes(3)); !header) session.fault = header.error();
    };
    if (!exists()) co_return sessions;
    co_await connection_.use([&](Database& database) {
      return database.run(
          "SELECT id, cwd, updated_ns, header FROM sessions WHERE (? OR cwd = ?) "
          R"(AND NOT instr(CAST(header AS TEXT), '"origin":"subagent"') ORDER BY updated_ns DESC, key DESC LIMIT ?)",
          {int64_t{!cwd}, cwd.value_or(""), static_cast<int64_t>(std::min<size_t>(limit, INT64_MAX))}, add);
    });
    co_return sessions;
  }

  Task<std::vector<SessionStamp>> stamps() override {
    std::vector<SessionStamp> found;
    if (!exists()) co_return found;
    co_await connection_.use([&](Database& database) {
      return database.run("SELECT id, revision, updated_ns FROM sessions", {}, [&](const Row& row) {
        found.push_back({std::string(row.bytes(0)), row.integer(1), row.integer(2)});
      });
    });
    co_return found;
  }

  Task<> remove(std::string id) override {
    const auto log = co_await attempt(open(id, Access::write));
    if (!log && log.error().code != "DAMAGED") co_return co_await Failed(log.error());
    co_await connection_.use([&](Database& database) -> Result<> {
      const int64_t key = DSH_TRY(key_of(database, id));
      DSH_TRY(database.transaction([&] -> Result<> {
        for (const char* sql :
             {"DELETE FROM batches WHERE session = ?", "DELETE FROM damaged_batches WHERE session = ?",
              "DELETE FROM checkpoints WHERE session = ?", "DELETE FROM sessions WHERE key = ?"})
          DSH_TRY(database.run(sql, {key}));
        return {};
      }));
      return database.run("PRAGMA wal_checkpoint(TRUNCATE)");  // The journal holds the text too.
    });
  }

 private:
  // Looking for sessions must not make an empty store.
  bool exists() const {
    const Result<os::FileStatus> status = os::status(location());
    return status || status.error().code != "NOT_FOUND";
  }

  static Result<int64_t> key_of(Database& database, std::string_view id) {
    return database.integer("SELECT key FROM sessions WHERE id = ?", {id});
  }

  Result<SessionHeader> parse_header(std::string_view id, std::string_view line) const {
    Result<SessionHeader> header = read_header_record(line);
    if (!header)
      header.error().message = fmt::format("{} in {} cannot be opened: {}", id, location(), header.error().message);
    return header;
  }

  Context& ctx_;
  Connection connection_;
};

Result<> apply(Context& ctx, const StoreConfig& config, Launch& launch) {
  if (config.path == Database::in_memory)
    return ctx.raw_config().error({"path", "must name a file, so that sessions outlast the process"});
  ctx.provide<SessionStore, Store>(ctx, config, os::join_path(launch.home, config.path));
  return {};
}

}  // namespace

std::unique_ptr<SessionStore> open_sqlite_store(Context& ctx, std::string path) {
  return std::make_unique<Store>(ctx, StoreConfig(), std::move(path));
}

Plugin session_persistence_sqlite_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
