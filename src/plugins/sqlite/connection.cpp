#include "plugins/sqlite/connection.h"

#include "base/crc.h"
#include "base/loop.h"
#include "base/os/folder.h"
#include "plugins/session/store.h"

namespace dsh::sqlite {
namespace {

constexpr int64_t application_id = 0x64736863;  // "dshc"
constexpr int64_t schema_version = 1;

// A batch is one zstd frame of the same lines that a log file holds. `revision` is drawn anew on every change.
constexpr const char* schema = R"(
CREATE TABLE sessions(key INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, cwd TEXT NOT NULL,
                      header TEXT NOT NULL, updated_ns INTEGER NOT NULL, revision INTEGER NOT NULL);
CREATE TABLE batches(session INTEGER NOT NULL, first_seq INTEGER NOT NULL, lines BLOB NOT NULL,
                     UNIQUE(session, first_seq));
CREATE TABLE damaged_batches(session INTEGER NOT NULL, first_seq INTEGER NOT NULL, lines BLOB NOT NULL);
CREATE TABLE checkpoints(session INTEGER PRIMARY KEY, mark TEXT NOT NULL, bytes BLOB NOT NULL);
)";

}  // namespace

Result<Database> Connection::open() const {
  Database database = DSH_TRY(Database::open(path_, config_.busy_timeout_ms));
  const auto is_empty = [&] -> Result<bool> {
    return DSH_TRY(database.integer("SELECT count(*) FROM sqlite_schema")) == 0;
  };
  if (DSH_TRY(is_empty())) {
    DSH_TRY(database.transaction([&] -> Result<> {
      if (!DSH_TRY(is_empty())) return {};
      return database.script(fmt::format("{} PRAGMA application_id = {}; PRAGMA user_version = {};", schema,
                                         application_id, schema_version));
    }));
  }
  if (DSH_TRY(database.integer("PRAGMA application_id")) != application_id)
    return fail("UNSUPPORTED_FORMAT", "{} cannot be opened: another program wrote it; choose another path", path_);
  if (DSH_TRY(database.integer("PRAGMA user_version")) > schema_version)
    return fail("UNSUPPORTED_FORMAT", "{} cannot be opened: a later release wrote it; upgrade dsh", path_);
  // A change of mode does not wait for other processes, and the earlier mode is just as safe.
  const Result<> switched = database.script(fmt::format("PRAGMA journal_mode = {}", name_of(config_.journal_mode)));
  if (!switched && switched.error().code != "BUSY") return Failed(switched.error());
  DSH_TRY(database.script("PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -512"));
  return database;
}

Task<> Connection::use(std::function<Result<>(Database&)> work) {
  co_await blocking([&] -> Result<> {
    const std::scoped_lock alone(mutex_);
    if (!database_) database_ = DSH_TRY(open());
    return work(*database_);
  });
}

Result<os::Fd> Connection::lock(std::string_view id) const {
  DSH_TRY(os::make_private_directories(os::parent_path(path_)));
  // Every release must choose the same byte, so the hash is a standard one.
  const int64_t byte = extend_crc(0, id) << 30 | extend_crc(0, std::string(id.rbegin(), id.rend())) >> 2;
  Result<os::Fd> held = os::lock_byte(path_ + "-locks", byte);
  if (!held && held.error().code == "LOCKED") return session_locked(id);
  return held;
}

}  // namespace dsh::sqlite
