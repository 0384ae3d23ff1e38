// A SQLite database. Calls block, and one thread at a time may use it.
// Failures are DISK_FULL, BUSY, DAMAGED or IO_ERROR.
#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <variant>

#include "base/error.h"

struct sqlite3;
struct sqlite3_stmt;

namespace dsh::sqlite {

struct Blob {
  std::string_view bytes;
};
using Value = std::variant<int64_t, std::string_view, Blob>;

// Valid during the call that it is passed to.
class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

  int64_t integer(int column) const;
  std::string_view bytes(int column) const;

 private:
  sqlite3_stmt* statement_;
};

class Database {
 public:
  static constexpr std::string_view in_memory = ":memory:";

  // Creates the file and its folders, for their owner alone, if need be.
  static Result<Database> open(const std::string& path, int busy_timeout_ms);

  // Any number of statements, without parameters.
  Result<> script(const std::string& sql);
  // One statement, prepared once: `sql` must be a literal. Values only ever travel as parameters.
  Result<> run(const char* sql, std::initializer_list<Value> values = {},
               const std::function<void(const Row&)>& on_row = nullptr);
  // The first column of the last row; zero if there is none.
  Result<int64_t> integer(const char* sql, std::initializer_list<Value> values = {});
  // Takes the write lock first, and rolls back unless `work` and the commit succeed.
  Result<> transaction(const std::function<Result<>()>& work);

 private:
  struct Close {
    void operator()(sqlite3* handle) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  Failed failure() const;

  std::string path_;
  std::unique_ptr<sqlite3, Close> handle_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

}  // namespace dsh::sqlite
