#include "plugins/sqlite/log.h"

#include "base/crc.h"
#include "base/os/system.h"
#include "base/zstd.h"
#include "plugins/session/records.h"

namespace dsh::sqlite {
namespace {

// A mark's checksum is that of the batch which it ends. Batches are never rewritten, so that one tells whether the
// log has since been cut, or restored from a copy.
Result<int64_t> checksum_before(Database& database, int64_t key, Seq events) {
  int64_t checksum = 0;
  DSH_TRY(database.run("SELECT lines FROM batches WHERE session = ? AND first_seq < ? ORDER BY first_seq DESC LIMIT 1",
                       {key, events}, [&](const Row& batch) { checksum = extend_crc(0, batch.bytes(0)); }));
  return checksum;
}

Result<> fill(Database& database, int64_t key, LogPage& page) {
  for (size_t decoded = 0; decoded < page_bytes && !page.is_last;) {
    page.is_last = true;
    const auto take = [&](const Row& batch) {
      std::string_view frame = batch.bytes(0);
      const Result<std::string> lines = zstd::take_frame(frame);
      const Result<> taken = lines ? read_batch(*lines, page.end.events, page.events) : Failed(lines.error());
      if (!taken) {
        page.damage = taken.error().message;
        return;
      }
      page.end.checksum = extend_crc(0, batch.bytes(0));
      page.is_last = lines->empty();
      decoded += lines->size();
    };
    DSH_TRY(database.run("SELECT lines FROM batches WHERE session = ? AND first_seq >= ? ORDER BY first_seq LIMIT 1",
                         {key, page.end.events}, take));
  }
  return {};
}

Result<> move_damage_aside(Database& database, int64_t key, Seq first) {
  DSH_TRY(database.run("INSERT INTO damaged_batches SELECT * FROM batches WHERE session = ? AND first_seq >= ?",
                       {key, first}));
  DSH_TRY(database.run("DELETE FROM batches WHERE session = ? AND first_seq >= ?", {key, first}));
  return database.run("UPDATE sessions SET revision = random() WHERE key = ?", {key});
}

// Shared with a write that is under way, which so keeps the lock until it ends.
struct Writer {
  Connection& connection;
  OpenedRow row;
  RecordWriter records{true};
  std::string unwritten;  // Taken from `records` by a write that has not succeeded.
  Seq appended = 0;
  Seq written = 0;
  Seq synced = 0;
  bool busy = false;
  Condition idle;

  Result<> insert(Database& database, int64_t& key) const {
    if (key == 0) {
      key = DSH_TRY(database.integer("INSERT INTO sessions VALUES(NULL, ?, ?, ?, 0, 0) RETURNING key",
                                     {row.header.id, row.header.cwd, to_json_text(row.header)}));
    }
    if (!unwritten.empty()) {
      DSH_TRY(database.run("INSERT INTO batches VALUES(?, ?, ?)", {key, written, Blob{zstd::compress(unwritten)}}));
    }
    // Also when there is no batch, since only a commit that writes something syncs the earlier ones.
    return database.run("UPDATE sessions SET updated_ns = ?, revision = random() WHERE key = ?",
                        {os::now_ms() * 1'000'000, key});
  }

  Task<> write(Durability durability) {
    const Seq wanted = appended;
    co_await idle.until([&] { return !busy; });
    if ((durability == Durability::synced ? synced : written) >= wanted) co_return;
    busy = true;
    const Finally done([&] {
      busy = false;
      idle.notify();
    });
    unwritten += records.lines();
    records.clear();
    const Seq covered = appended;
    int64_t key = row.key;
    co_await connection.use([&](Database& database) -> Result<> {
      DSH_TRY(database.script(durability == Durability::synced ? "PRAGMA synchronous = FULL"
                                                               : "PRAGMA synchronous = NORMAL"));
      return database.transaction([&] { return insert(database, key); });
    });
    row.key = key;
    std::string().swap(unwritten);
    written = covered;
    if (durability == Durability::synced) synced = covered;
  }
};

class Log : public SessionLog {
 public:
  Log(Context& ctx, Connection& connection, OpenedRow row)
      : ctx_(ctx), connection_(connection), writer_(std::make_shared<Writer>(connection, std::move(row))) {}

  const SessionHeader& header() const override { return writer_->row.header; }

  Task<LogPage> read(LogMark from) override {
    const OpenedRow& row = writer_->row;
    const bool may_repair = row.lock && !has_appended_;
    LogPage page{.end = std::move(from)};
    co_await connection_.use([&, key = row.key](Database& database) -> Result<> {
      DSH_TRY(fill(database, key, page));
      if (page.damage.empty()) return {};
      page.damage += may_repair ? "; the damaged rows are kept in the table damaged_batches" : "; the rest is left out";
      return may_repair ? database.transaction([&] { return move_damage_aside(database, key, page.end.events); })
                        : Result<>();
    });
    if (may_repair && page.is_last) {
      writer_->appended = writer_->written = writer_->synced = page.end.events;
    }
    co_return page;
  }

  Task<bool> holds(LogMark mark) override {
    bool same = false;
    co_await connection_.use([&, key = writer_->row.key](Database& database) -> Result<> {
      same = DSH_TRY(checksum_before(database, key, mark.events)) == mark.checksum;
      return {};
    });
    co_return same;
  }

  void append(const SessionEvent& event) override {
    DSH_ASSERT(bool(writer_->row.lock));
    has_appended_ = true;
    writer_->records.add(event);
    writer_->appended = event.seq + 1;
    if (batch_timer_.pending()) return;
    batch_timer_.set(Millis(connection_.config().batch_delay_ms), [this] {
      ctx_.spawn([writer = writer_] -> Task<> { std::ignore = co_await attempt(writer->write(Durability::written)); });
    });
  }

  Task<> flush(Durability durability) override {
    batch_timer_.cancel();
    return writer_->write(durability);
  }

  Task<> backdate(int64_t epoch_ms) override {
    return connection_.use([key = writer_->row.key, epoch_ms](Database& database) {
      return database.run("UPDATE sessions SET updated_ns = ? WHERE key = ?", {epoch_ms * 1'000'000, key});
    });
  }

  Task<std::optional<Checkpoint>> read_cache() override {
    std::optional<Checkpoint> cache;
    co_await connection_.use([&, key = writer_->row.key](Database& database) {
      return database.run("SELECT mark, bytes FROM checkpoints WHERE session = ?", {key}, [&](const Row& stored) {
        Result<LogMark> mark = from_json_text<LogMark>(stored.bytes(0));
        std::string_view frame = stored.bytes(1);
        if (Result<std::string> bytes = zstd::take_frame(frame); mark && bytes)
          cache = {std::move(*mark), std::move(*bytes)};
      });
    });
    co_return cache;
  }

  Task<> write_cache(std::string bytes) override {
    LogMark mark{.events = writer_->appended};
    co_await writer_->write(Durability::written);
    if (writer_->row.key == 0 || writer_->written != mark.events) co_return;  // A mark must end a batch.
    co_await connection_.use([&, key = writer_->row.key](Database& database) -> Result<> {
      mark.checksum = DSH_TRY(checksum_before(database, key, mark.events));
      return database.run("REPLACE INTO checkpoints VALUES(?, ?, ?)",
                          {key, to_json_text(mark), Blob{zstd::compress(bytes)}});
    });
  }

 private:
  Context& ctx_;
  Connection& connection_;
  std::shared_ptr<Writer> writer_;
  Timer batch_timer_;
  bool has_appended_ = false;
};

}  // namespace

std::unique_ptr<SessionLog> make_log(Context& ctx, Connection& connection, OpenedRow row) {
  return std::make_unique<Log>(ctx, connection, std::move(row));
}

}  // namespace dsh::sqlite
