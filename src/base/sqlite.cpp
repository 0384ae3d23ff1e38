#include "base/sqlite.h"

#include <sqlite3.h>

#include <cerrno>

#include "base/os/file.h"

namespace dsh::sqlite {
namespace {

// A null pointer would bind NULL.
const char* data_of(std::string_view bytes) { return bytes.empty() ? "" : &bytes.front(); }

int bind(sqlite3_stmt* statement, int place, const Value& value) {
  if (const auto* number = std::get_if<int64_t>(&value)) return sqlite3_bind_int64(statement, place, *number);
  if (const auto* text = std::get_if<std::string_view>(&value))
    return sqlite3_bind_text64(statement, place, data_of(*text), text->size(), SQLITE_STATIC, SQLITE_UTF8);
  const std::string_view bytes = std::get<Blob>(value).bytes;
  return sqlite3_bind_blob64(statement, place, data_of(bytes), bytes.size(), SQLITE_STATIC);
}

}  // namespace

int64_t Row::integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Row::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

void Database::Close::operator()(sqlite3* handle) const { sqlite3_close_v2(handle); }
void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Result<Database> Database::open(const std::string& path, int busy_timeout_ms) {
  if (path != in_memory && !os::status(path)) {
    // SQLite gives its journals the mode of the main file.
    DSH_TRY(os::make_private_directories(os::parent_path(path)));
    if (auto made = os::File::create_private(path); !made && made.error().code != "ALREADY_EXISTS")
      return Failed(made.error());
  }
  Database database;
  database.path_ = path;
  sqlite3* handle = nullptr;
  const int code = sqlite3_open_v2(path.c_str(), &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  database.handle_.reset(handle);
  if (code != SQLITE_OK) return database.failure();
  sqlite3_busy_timeout(handle, busy_timeout_ms);
  return database;
}

Failed Database::failure() const {
  const int result = sqlite3_errcode(handle_.get());
  const int cause = result == SQLITE_IOERR ? errno : 0;  // A failed commit does not keep its own.
  std::string_view code = "IO_ERROR";
  if (result == SQLITE_FULL || cause == ENOSPC || cause == EFBIG || cause == EDQUOT) code = "DISK_FULL";
  if (result == SQLITE_BUSY) code = "BUSY";
  if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB) code = "DAMAGED";
  return fail(code, "{}: {}", path_, sqlite3_errmsg(handle_.get()));
}

Result<> Database::script(const std::string& sql) {
  return sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK ? Result<>() : failure();
}

Result<> Database::run(const char* sql, std::initializer_list<Value> values,
                       const std::function<void(const Row&)>& on_row) {
  auto& prepared = statements_[sql];
  sqlite3_stmt* statement = prepared.get();
  if (!statement) {
    if (sqlite3_prepare_v2(handle_.get(), sql, -1, &statement, nullptr) != SQLITE_OK) return failure();
    prepared.reset(statement);
  }
  for (int place = 1; const Value& value : values) {
    if (bind(statement, place++, value) != SQLITE_OK) return failure();
  }
  int code = sqlite3_step(statement);
  for (; code == SQLITE_ROW; code = sqlite3_step(statement)) {
    if (on_row) on_row(Row(statement));
  }
  Result<> outcome = code == SQLITE_DONE ? Result<>() : failure();
  sqlite3_reset(statement);
  return outcome;
}

Result<int64_t> Database::integer(const char* sql, std::initializer_list<Value> values) {
  int64_t found = 0;
  DSH_TRY(run(sql, values, [&](const Row& row) { found = row.integer(0); }));
  return found;
}

Result<> Database::transaction(const std::function<Result<>()>& work) {
  DSH_TRY(run("BEGIN IMMEDIATE"));
  Result<> outcome = work();
  if (outcome) outcome = run("COMMIT");
  if (!outcome) std::ignore = run("ROLLBACK");
  return outcome;
}

}  // namespace dsh::sqlite
