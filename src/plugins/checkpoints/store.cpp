#include "plugins/checkpoints/store.h"

#include "base/bytes.h"
#include "base/crc.h"
#include "base/os/folder.h"
#include "base/zstd.h"

namespace dsh::checkpoint {
namespace {

using sqlite::Row;

constexpr int schema_version = 1;
constexpr int busy_timeout_ms = 10'000;
constexpr size_t digest_digits = 32;

// In `versions`, `died` is 0 for the latest, and a `gap` of 1 is `Gap::unread`. In `workspaces`, `held` is the size
// of the latest files, and generations before `swept` are whole only if a mark held them then.
constexpr const char* schema = R"(
CREATE TABLE workspaces(id INTEGER PRIMARY KEY AUTOINCREMENT, root UNIQUE, generation, swept, held);
CREATE TABLE folders(workspace, path, signature, PRIMARY KEY(workspace, path)) WITHOUT ROWID;
CREATE TABLE versions(workspace, folder, name, born, died, kind, gap, mode, size, stamp, content,
                      PRIMARY KEY(workspace, folder, name, born)) WITHOUT ROWID;
CREATE INDEX births ON versions(workspace, born);
CREATE INDEX deaths ON versions(workspace, died) WHERE died > 0;
CREATE INDEX gaps ON versions(workspace, gap, size) WHERE gap > 0;
CREATE TABLE contents(id INTEGER PRIMARY KEY AUTOINCREMENT, digest UNIQUE, bytes);
CREATE TABLE marks(id INTEGER PRIMARY KEY AUTOINCREMENT, session, turn, key, workspace, before, after, fork, steps);
CREATE INDEX keys ON marks(key);
)";

// The columns that `Store::files` reads.
#define SELECT_FILES "SELECT folder, name, kind, gap, mode, size, stamp, content FROM versions "

std::pair<std::string_view, std::string_view> folder_and_name(std::string_view path) {
  const size_t slash = path.rfind('/');
  return {path.substr(0, slash == std::string_view::npos ? 0 : slash), path.substr(slash + 1)};
}

// Whether a stored entry still says all that a scan has found.
bool still_holds(const Entry& stored, const Entry& found) {
  const bool awaited_bytes = found.gap == Gap::unread && (stored.gap == Gap::none || stored.gap == Gap::unreadable);
  return stored.kind == found.kind && stored.mode == found.mode && stored.stamp == found.stamp &&
         (stored.stamp & Entry::too_fresh) == 0 && (stored.gap == found.gap || awaited_bytes);
}

}  // namespace

bool is_same(const Entry& one, const Entry& other) {
  if (one.kind != other.kind || one.mode != other.mode) return false;
  if (one.gap == Gap::none && other.gap == Gap::none) return one.content == other.content;
  return one.stamp == 0 ? one.gap == other.gap : one.has_stamp(other.stamp);
}

Result<Store> Store::open(const std::string& path) {
  sqlite::Database database = DSH_TRY(sqlite::Database::open(path, busy_timeout_ms));
  if (DSH_TRY(database.integer("PRAGMA user_version")) == 0) {
    DSH_TRY(database.script("PRAGMA synchronous = OFF; PRAGMA auto_vacuum = INCREMENTAL"));
    DSH_TRY(database.transaction([&] -> Result<> {
      if (DSH_TRY(database.integer("PRAGMA user_version")) != 0) return {};
      return database.script(fmt::format("{} PRAGMA user_version = {}", schema, schema_version));
    }));
  }
  if (DSH_TRY(database.integer("PRAGMA user_version")) > schema_version)
    return fail("UNSUPPORTED_FORMAT", "{} cannot be opened: a later release wrote it; upgrade dsh", path);
  // A change of mode does not wait for other processes, and the earlier mode is just as safe.
  const Result<> switched = database.script("PRAGMA synchronous = NORMAL; PRAGMA journal_mode = WAL");
  if (!switched && switched.error().code != "BUSY") return Failed(switched.error());
  DSH_TRY(database.script("PRAGMA secure_delete = FAST; PRAGMA journal_size_limit = 8000000"));
  return Store(path, std::move(database));
}

Result<os::Fd> Store::lock(const std::string& store_path, std::string_view root) {
  DSH_TRY(os::make_private_directories(os::parent_path(store_path)));
  return os::lock_byte(store_path + "-locks", extend_crc(0, root));
}

// A commit that is synced takes all earlier ones with it.
Result<> Store::sync() {
  return database_.script(
      fmt::format("PRAGMA synchronous = FULL; PRAGMA user_version = {}; PRAGMA synchronous = NORMAL", schema_version));
}

Result<std::vector<File>> Store::files(const char* sql, std::initializer_list<sqlite::Value> values) {
  std::vector<File> found;
  DSH_TRY(database_.run(sql, values, [&](const Row& row) {
    found.push_back({path_in(row.bytes(0), row.bytes(1)),
                     {static_cast<NodeKind>(row.integer(2)), static_cast<Gap>(row.integer(3)),
                      static_cast<int>(row.integer(4)), row.integer(5), row.integer(6), row.integer(7)}});
  }));
  return found;
}

Result<int64_t> Store::workspace_at(std::string_view root) {
  return database_.integer("SELECT id FROM workspaces WHERE root = ?", {root});
}

Result<Known> Store::known(std::string_view root) {
  Known known;
  const auto take = [&](const Row& row) { known.latest = {row.integer(0), row.integer(1)}; };
  DSH_TRY(database_.run("SELECT id, generation FROM workspaces WHERE root = ?", {root}, take));
  if (known.latest.workspace == 0)
    DSH_TRY(database_.run("INSERT INTO workspaces VALUES (NULL, ?, 0, 0, 0) RETURNING id, generation", {root}, take));
  Packer signatures;
  DSH_TRY(database_.run("SELECT path, signature FROM folders WHERE workspace = ?", {known.latest.workspace},
                        [&](const Row& row) {
                          known.folders.emplace_back(row.bytes(0));
                          signatures.number(row.integer(1));
                        }));
  known.signatures = signatures.take();
  return known;
}

Result<> Store::record_folder(Snapshot next, std::string_view folder, std::string_view listing) {
  std::unordered_map<std::string_view, Entry> added;
  Unpacker entries(listing);
  while (entries.has_more()) {
    Entry& entry = added[entries.text()];
    entry = entries.entry();
    if (entry.gap == Gap::none && entry.kind != NodeKind::folder) entry.gap = Gap::unread;
  }
  DSH_TRY(entries.finish());

  int64_t freed = 0;
  for (const auto& [path, stored] : DSH_TRY(children(next, folder))) {
    const std::string_view name = folder_and_name(path).second;
    if (const auto found = added.find(name); found != added.end() && still_holds(stored, found->second)) {
      added.erase(found);
      continue;
    }
    freed += stored.content == 0 ? 0 : stored.size;
    DSH_TRY(database_.run("UPDATE versions SET died = ? WHERE workspace = ? AND folder = ? AND name = ? AND died = 0",
                          {next.generation, next.workspace, folder, name}));
  }
  for (const auto& [name, entry] : added) {
    DSH_TRY(database_.run("INSERT INTO versions VALUES (?, ?, ?, ?, 0, ?, ?, ?, ?, ?, 0)",
                          {next.workspace, folder, name, next.generation, static_cast<int64_t>(entry.kind),
                           static_cast<int64_t>(entry.gap), entry.mode, entry.size, entry.stamp}));
  }
  return database_.run("UPDATE workspaces SET held = held - ?, generation = ? WHERE id = ?",
                       {freed, next.generation, next.workspace});
}

Result<Snapshot> Store::record(const Known& known, const Scan::Reply& reply, std::string_view listings) {
  if (reply.outdated.empty() && listings.empty()) return known.latest;
  const Snapshot next{known.latest.workspace, known.latest.generation + 1};
  std::set<std::string_view> gone;
  for (const int64_t place : reply.outdated) {
    if (place < 0 || place >= std::ssize(known.folders)) return fail("DAMAGED", "a scan names an unknown folder");
    gone.insert(known.folders[static_cast<size_t>(place)]);
  }
  Unpacker changed(listings);
  while (changed.has_more()) {
    const std::string_view folder = changed.text();
    gone.erase(folder);
    DSH_TRY(database_.run("REPLACE INTO folders VALUES (?, ?, ?)", {next.workspace, folder, changed.number()}));
    DSH_TRY(record_folder(next, folder, changed.text()));
  }
  DSH_TRY(changed.finish());
  for (const std::string_view folder : gone) {
    DSH_TRY(database_.run("DELETE FROM folders WHERE workspace = ? AND path = ?", {next.workspace, folder}));
    DSH_TRY(record_folder(next, folder, ""));
  }
  return next;
}

Result<std::vector<File>> Store::unread(Snapshot since, int64_t budget) {
  int64_t room = budget - DSH_TRY(database_.integer("SELECT held FROM workspaces WHERE id = ?", {since.workspace}));
  std::vector<File> found = DSH_TRY(files(SELECT_FILES "INDEXED BY gaps WHERE workspace = ? AND gap > 0 AND gap = 1 "
                                                       "AND size <= ? AND born >= ? AND died = 0 ORDER BY size",
                                          {since.workspace, room, since.generation}));
  found.erase(std::ranges::find_if(found, [&](const File& file) { return (room -= file.entry.size) < 0; }),
              found.end());
  return found;
}

Result<int64_t> Store::add_content(std::string_view bytes) {
  const std::string digest = sha256_hex(bytes).substr(0, digest_digits);
  if (const int64_t id = DSH_TRY(database_.integer("SELECT id FROM contents WHERE digest = ?", {digest}))) return id;
  DSH_TRY(database_.run("INSERT INTO contents VALUES (NULL, ?, ?)", {digest, sqlite::Blob{zstd::compress(bytes)}}));
  return database_.integer("SELECT last_insert_rowid()");
}

Result<> Store::fill(int64_t workspace, std::span<const File> files, std::string_view fetched) {
  Unpacker replies(fetched);
  int64_t added = 0;
  for (const File& file : files) {
    const bool was_read = replies.number() == 1;
    const std::string_view bytes = replies.text();
    const int64_t content = was_read ? DSH_TRY(add_content(bytes)) : 0;
    added += was_read ? file.entry.size : 0;
    const auto [folder, name] = folder_and_name(file.path);
    DSH_TRY(database_.run(
        "UPDATE versions SET gap = ?, content = ? WHERE workspace = ? AND folder = ? AND name = ? AND died = 0",
        {static_cast<int64_t>(was_read ? Gap::none : Gap::unreadable), content, workspace, folder, name}));
  }
  DSH_TRY(replies.finish());
  return database_.run("UPDATE workspaces SET held = held + ? WHERE id = ?", {added, workspace});
}

Result<Entry> Store::entry(Snapshot snapshot, std::string_view path) {
  for (std::string_view at = path; !at.empty(); at = folder_and_name(at).first) {
    const auto [folder, name] = folder_and_name(at);
    const std::vector<File> found = DSH_TRY(files(
        SELECT_FILES "WHERE workspace = ?1 AND folder = ?3 AND name = ?4 AND born <= ?2 AND (died = 0 OR died > ?2)",
        {snapshot.workspace, snapshot.generation, folder, name}));
    if (found.empty()) continue;
    const Entry& nearest = found.front().entry;
    return at == path ? nearest : Entry{.gap = nearest.kind == NodeKind::folder ? nearest.gap : Gap::none};
  }
  return Entry();
}

Result<std::vector<Change>> Store::changes(Snapshot before, int64_t after) {
  std::set<std::string> paths;
  DSH_TRY(database_.run(
      "SELECT folder, name FROM versions INDEXED BY births WHERE workspace = ?1 AND born > ?2 AND born <= ?3 UNION ALL "
      "SELECT folder, name FROM versions INDEXED BY deaths WHERE workspace = ?1 AND died > 0 AND died > ?2 "
      "AND died <= ?3",
      {before.workspace, before.generation, after},
      [&](const Row& row) { paths.insert(path_in(row.bytes(0), row.bytes(1))); }));
  const auto is_unknown = [](const Entry& side) { return side.kind == NodeKind::absent && side.gap != Gap::none; };
  std::vector<Change> found;
  for (const std::string& path : paths) {
    Change change{path, DSH_TRY(entry(before, path)), DSH_TRY(entry({before.workspace, after}, path))};
    // The folder that was not listed is a change itself, and stands for all in it.
    if (is_unknown(change.before) || is_unknown(change.after) || is_same(change.before, change.after)) continue;
    found.push_back(std::move(change));
  }
  return found;
}

Result<std::vector<File>> Store::children(Snapshot snapshot, std::string_view folder) {
  return files(SELECT_FILES "WHERE workspace = ?1 AND folder = ?3 AND +born <= ?2 AND (died = 0 OR died > ?2)",
               {snapshot.workspace, snapshot.generation, folder});
}

Result<std::vector<File>> Store::gaps(Snapshot snapshot) {
  return files(SELECT_FILES
               "INDEXED BY gaps WHERE workspace = ?1 AND gap > 0 AND born <= ?2 "
               "AND (died = 0 OR died > ?2) ORDER BY gap, folder, name",
               {snapshot.workspace, snapshot.generation});
}

Result<std::string> Store::bytes(const Entry& entry) {
  if (entry.content == 0) return "";
  Result<std::string> plain = fail("SWEPT", "its content has been dropped to keep within the quota");
  DSH_TRY(database_.run("SELECT bytes FROM contents WHERE id = ?", {entry.content}, [&](const Row& row) {
    std::string_view frame = row.bytes(0);
    plain = zstd::take_frame(frame);
  }));
  return plain;
}

Result<> Store::require_whole(Snapshot snapshot) {
  if (snapshot.workspace == 0 || DSH_TRY(database_.integer("SELECT swept <= ? FROM workspaces WHERE id = ?",
                                                           {snapshot.generation, snapshot.workspace})) == 1)
    return {};
  return fail("SWEPT", "the checkpoint was dropped while it was being taken");
}

Result<int64_t> Store::add_mark(const Mark& mark) {
  DSH_TRY(require_whole(mark.before));
  return database_.integer("INSERT INTO marks VALUES (NULL, ?, ?, ?, ?, ?, 0, ?, ?) RETURNING id",
                           {mark.session, mark.turn, mark.key, mark.before.workspace, mark.before.generation, mark.fork,
                            sqlite::Blob{mark.steps}});
}

Result<> Store::end_mark(int64_t id, Snapshot after) {
  DSH_TRY(require_whole(after));
  return database_.run("UPDATE marks SET after = ? WHERE id = ? AND workspace = ?",
                       {after.generation, id, after.workspace});
}

Result<std::optional<Mark>> Store::mark(const char* sql, std::string_view value) {
  std::optional<Mark> found;
  DSH_TRY(database_.run(sql, {value}, [&](const Row& row) {
    found = Mark{row.integer(0),
                 std::string(row.bytes(1)),
                 static_cast<int>(row.integer(2)),
                 std::string(row.bytes(3)),
                 {row.integer(4), row.integer(5)},
                 row.integer(6),
                 std::string(row.bytes(7)),
                 std::string(row.bytes(8))};
  }));
  return found;
}

Result<std::optional<Mark>> Store::find_turn(std::string_view key) {
  return mark("SELECT * FROM marks WHERE key = ? LIMIT 1", key);
}

Result<std::optional<Mark>> Store::find_rewind(std::string_view session) {
  return mark("SELECT * FROM marks WHERE key = 'rewind' AND ?1 IN (session, fork) ORDER BY id DESC LIMIT 1", session);
}

Result<> Store::set_undone(int64_t id) { return database_.run("UPDATE marks SET key = 'undo' WHERE id = ?", {id}); }

Result<> Store::share_marks(std::string_view session, int turns, std::string_view fork) {
  return database_.run(
      "INSERT INTO marks SELECT NULL, ?, turn, key, workspace, before, after, fork, steps FROM marks "
      "WHERE session = ? AND turn <= ? AND key NOT IN ('rewind', 'undo') ORDER BY id",
      {fork, session, turns});
}

Result<std::vector<std::string>> Store::sessions() {
  std::vector<std::string> ids;
  DSH_TRY(
      database_.run("SELECT DISTINCT session FROM marks", {}, [&](const Row& row) { ids.emplace_back(row.bytes(0)); }));
  return ids;
}

Result<int64_t> Store::used_bytes() {
  return (DSH_TRY(database_.integer("PRAGMA page_count")) - DSH_TRY(database_.integer("PRAGMA freelist_count"))) *
         DSH_TRY(database_.integer("PRAGMA page_size"));
}

Result<> Store::forget(std::span<const std::string> sessions) {
  int64_t dropped = 0;
  for (const std::string& id : sessions)
    dropped += DSH_TRY(database_.integer("DELETE FROM marks WHERE session = ? RETURNING 1", {id}));
  return dropped > 0 ? sweep() : Result<>();
}

Result<> Store::keep_within(int64_t quota) {
  if (DSH_TRY(used_bytes()) <= quota) return {};
  DSH_TRY(sweep());
  // It goes further than it must, so that the next turn need not sweep again.
  while (DSH_TRY(used_bytes()) > quota - quota / 10 &&
         DSH_TRY(database_.integer("DELETE FROM marks WHERE id IN (SELECT id FROM marks ORDER BY id "
                                   "LIMIT (SELECT 1 + count(*) / 8 FROM marks)) RETURNING 1")) == 1)
    DSH_TRY(sweep());
  return {};
}

Result<> Store::sweep() {
  std::vector<std::pair<int64_t, std::string>> unmarked;
  DSH_TRY(database_.run("SELECT id, root FROM workspaces WHERE id NOT IN (SELECT workspace FROM marks)", {},
                        [&](const Row& row) { unmarked.emplace_back(row.integer(0), row.bytes(1)); }));
  for (const auto& [id, root] : unmarked) {
    // Whoever takes the lock after this look must still wait for the transaction.
    if (!lock(path_, root)) continue;
    for (const char* sql : {"DELETE FROM workspaces WHERE id = ?", "DELETE FROM folders WHERE workspace = ?",
                            "DELETE FROM versions WHERE workspace = ?"})
      DSH_TRY(database_.run(sql, {id}));
  }
  return database_.script(R"(
    CREATE TEMP TABLE held(workspace, generation, PRIMARY KEY(workspace, generation)) WITHOUT ROWID;
    INSERT INTO held SELECT workspace, before FROM marks UNION SELECT workspace, after FROM marks;
    DELETE FROM versions WHERE died > 0 AND NOT EXISTS (
      SELECT 1 FROM held WHERE held.workspace = versions.workspace AND generation >= born AND generation < died);
    DROP TABLE held;
    DELETE FROM contents WHERE id NOT IN (SELECT content FROM versions);
    UPDATE workspaces SET swept = generation)");
}

Result<> Store::shrink() { return database_.script("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)"); }

}  // namespace dsh::checkpoint
