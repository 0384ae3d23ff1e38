// The database of the SQLite store, shared by all its open logs. It is opened on first use.
#pragma once

#include <mutex>

#include "base/describe.h"
#include "base/os/fd.h"
#include "base/sqlite.h"
#include "base/task.h"

namespace dsh::sqlite {

enum class JournalMode : uint8_t { wal, remove, truncate, persist };
constexpr auto names_of(JournalMode /*tag*/) {
  return std::to_array<std::string_view>({"wal", "delete", "truncate", "persist"});
}

struct StoreConfig {
  std::string path = "sessions.db";
  JournalMode journal_mode = JournalMode::wal;
  int busy_timeout_ms = 5000;
  int batch_delay_ms = 200;

  void describe(Fields& fields) {
    fields.optional("path", path, "Relative to the home.");
    fields.optional("journalMode", journal_mode, "SQLite's; wal needs a local file system.");
    fields.optional("busyTimeoutMs", busy_timeout_ms, "The longest wait for another process's write.").at_least(0);
    fields.optional("writeBatchMaxDelayMs", batch_delay_ms, "The longest that an event waits in memory.").at_least(0);
  }
};

class Connection {
 public:
  Connection(StoreConfig config, std::string path) : config_(std::move(config)), path_(std::move(path)) {}

  const StoreConfig& config() const { return config_; }
  const std::string& path() const { return path_; }

  // Runs `work` on a pool thread, alone. Fails with UNSUPPORTED_FORMAT for another program's database.
  Task<> use(std::function<Result<>(Database&)> work);
  // The right to write one session. It ends with the descriptor, or with the process. Fails with SESSION_LOCKED.
  Result<os::Fd> lock(std::string_view id) const;

 private:
  Result<Database> open() const;

  StoreConfig config_;
  std::string path_;
  std::mutex mutex_;
  std::optional<Database> database_;
};

}  // namespace dsh::sqlite
