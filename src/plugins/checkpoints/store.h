// Where checkpoints are kept: one SQLite file for a home. A row is one version of one path, and lives from the
// generation of its workspace in which it was first seen to that in which it was gone. So a checkpoint is a number,
// and costs what has changed. Calls block, and one thread at a time may use it.
#pragma once

#include <set>

#include "base/sqlite.h"
#include "plugins/checkpoints/protocol.h"

namespace dsh::checkpoint {

// A workspace at one moment. It is whole only while a mark holds it, or it is the latest.
struct Snapshot {
  int64_t workspace = 0;
  int64_t generation = 0;
};

struct File {
  std::string path;
  Entry entry;
};

struct Change {
  std::string path;
  Entry before;
  Entry after;
};

// Whether nothing tells the two apart.
bool is_same(const Entry& one, const Entry& other);

// Holds the snapshots around a turn, or the one before a rewind.
struct Mark {
  static constexpr std::string_view of_rewind = "rewind";
  static constexpr std::string_view of_undo = "undo";

  int64_t id = 0;
  std::string session;
  int turn = 0;
  std::string key;  // For a turn, the id of a message in it, which a fork has too.
  Snapshot before;
  int64_t after = 0;  // The generation at the turn's end, if that was seen.
  std::string fork;   // The session that a rewind made.
  std::string steps;  // A rewind's changes, packed.
};

// What the store knows of a workspace, ahead of a scan.
struct Known {
  Snapshot latest;
  std::vector<std::string> folders;
  std::string signatures;
};

class Store {
 public:
  static Result<Store> open(const std::string& path);
  // Whoever scans a workspace, or drops it, holds this. Fails with LOCKED.
  static Result<os::Fd> lock(const std::string& store_path, std::string_view root);

  // Runs `work` as one transaction, which `sync` and `shrink` cannot be part of.
  Result<> atomically(const std::function<Result<>()>& work) { return database_.transaction(work); }
  Result<> sync();

  // Zero if there is none.
  Result<int64_t> workspace_at(std::string_view root);
  Result<Known> known(std::string_view root);
  // Takes in a scan's reply. The files that it adds are `unread` until they are filled.
  Result<Snapshot> record(const Known& known, const Scan::Reply& reply, std::string_view listings);
  // The latest unread files born since a generation, smallest first, as far as the workspace stays in `budget` bytes.
  Result<std::vector<File>> unread(Snapshot since, int64_t budget);
  Result<> fill(int64_t workspace, std::span<const File> files, std::string_view fetched);

  // Inside a folder that was not listed, an absent entry with that folder's gap.
  Result<Entry> entry(Snapshot snapshot, std::string_view path);
  Result<std::vector<Change>> changes(Snapshot before, int64_t after);
  Result<std::vector<File>> children(Snapshot snapshot, std::string_view folder);
  Result<std::vector<File>> gaps(Snapshot snapshot);
  // Empty for an entry without content.
  Result<std::string> bytes(const Entry& entry);

  // These fail with SWEPT if the snapshot is no longer whole.
  Result<int64_t> add_mark(const Mark& mark);
  Result<> end_mark(int64_t id, Snapshot after);
  Result<std::optional<Mark>> find_turn(std::string_view key);
  // The latest that was made in the session, or made it, and is not undone.
  Result<std::optional<Mark>> find_rewind(std::string_view session);
  Result<> set_undone(int64_t id);
  Result<> share_marks(std::string_view session, int turns, std::string_view fork);

  Result<std::vector<std::string>> sessions();
  Result<int64_t> used_bytes();
  Result<> forget(std::span<const std::string> sessions);
  // Drops the oldest marks until at most `quota` bytes are in use.
  Result<> keep_within(int64_t quota);
  // Drops what no mark holds.
  Result<> sweep();
  // Gives unused space back to the file system.
  Result<> shrink();

 private:
  Store(std::string path, sqlite::Database database) : path_(std::move(path)), database_(std::move(database)) {}

  Result<> record_folder(Snapshot next, std::string_view folder, std::string_view listing);
  Result<int64_t> add_content(std::string_view bytes);
  Result<> require_whole(Snapshot snapshot);
  Result<std::vector<File>> files(const char* sql, std::initializer_list<sqlite::Value> values);
  Result<std::optional<Mark>> mark(const char* sql, std::string_view value);

  std::string path_;
  sqlite::Database database_;
};

}  // namespace dsh::checkpoint
