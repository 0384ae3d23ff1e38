#include "plugins/query/index.h"

#include <algorithm>

#include "base/os/file.h"
#include "base/text.h"
#include "base/zstd.h"

namespace dsh::query {
namespace {

using sqlite::Row;

constexpr int64_t application_id = 0x64736878;  // "dshx"
constexpr int64_t application_id_offset = 68;
// Raise it when the tables, `Summary`, `EventText` or `spaced_words` change.
constexpr int64_t layout = 2;
constexpr int busy_timeout_ms = 5000;

// The words arrive already split and folded, so SQLite's simplest tokenizer is enough.
constexpr const char* schema = R"(
CREATE TABLE sessions(key INTEGER PRIMARY KEY, version, text_version, id, cwd, parent, created_at, title, turns, ending,
                      is_subagent);
CREATE TABLE text_marks(key INTEGER PRIMARY KEY, mark);
CREATE TABLE passages(id INTEGER PRIMARY KEY, events);
CREATE VIRTUAL TABLE words USING fts5(text, content='', columnsize=0, tokenize='ascii');
)";

int64_t first_passage(int64_t key) { return key << passage_bits; }
int64_t last_passage(int64_t key) { return first_passage(key + 1) - 1; }

void append_words(const EventText& event, std::string& words) { words.append(spaced_words(event.text)) += word_break; }

}  // namespace

Result<Index> Index::open(const std::string& path) {
  sqlite::Database database = DSH_TRY(sqlite::Database::open(path, busy_timeout_ms));
  DSH_TRY(database.script("PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL"));
  if (DSH_TRY(database.integer("PRAGMA schema_version")) == 0) {
    DSH_TRY(database.script(fmt::format("BEGIN; {} PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT",
                                        schema, application_id, layout)));
  }
  if (DSH_TRY(database.integer("PRAGMA application_id")) != application_id ||
      DSH_TRY(database.integer("PRAGMA user_version")) != layout)
    return fail("DAMAGED", "{} is not a session index of this release", path);
  return Index(std::move(database));
}

bool Index::is_index_file(const std::string& path) {
  const Result<os::File> file = os::File::open_to_read(path);
  return file && file->read(application_id_offset, 4) == "dshx";
}

Result<> Index::change(const char* sql, std::initializer_list<sqlite::Value> values) {
  if (!std::exchange(changing_, true)) DSH_TRY(database_.run("BEGIN IMMEDIATE"));
  return database_.run(sql, values);
}

Result<std::vector<Entry>> Index::entries() {
  std::vector<Entry> all;
  all.reserve(static_cast<size_t>(DSH_TRY(database_.integer("SELECT count(*) FROM sessions"))));
  DSH_TRY(database_.run("SELECT * FROM sessions", {}, [&](const Row& row) {
    SessionRecord& record = all.emplace_back(row.integer(0), row.integer(1), row.integer(2)).record;
    record.id = row.bytes(3);
    record.cwd = row.bytes(4);
    record.parent = row.bytes(5);
    record.created_at = row.integer(6);
    record.summary.title = row.bytes(7);
    record.summary.turns = static_cast<int>(row.integer(8));
    if (const int64_t ending = row.integer(9); ending >= 0 && ending < std::ssize(names_of(TurnEnding())))
      record.summary.last_ending = static_cast<TurnEnding>(ending);
    record.is_subagent = row.integer(10) != 0;
  }));
  return all;
}

Result<> Index::store(Entry& entry) {
  const SessionRecord& record = entry.record;
  const Summary& summary = record.summary;
  if (entry.key == 0) entry.key = DSH_TRY(database_.integer("SELECT max(key) FROM sessions")) + 1;
  return change("REPLACE INTO sessions VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                {entry.key, entry.version, entry.text_version, record.id, record.cwd, record.parent, record.created_at,
                 summary.title, summary.turns, summary.last_ending ? static_cast<int64_t>(*summary.last_ending) : -1,
                 int64_t{record.is_subagent}});
}

Result<> Index::remove(int64_t key) {
  DSH_TRY(remove_passages(key));
  return change("DELETE FROM sessions WHERE key = ?", {key});
}

Result<LogMark> Index::text_mark(int64_t key) {
  Result<LogMark> mark;
  DSH_TRY(database_.run("SELECT mark FROM text_marks WHERE key = ?", {key},
                        [&](const Row& row) { mark = from_json_text<LogMark>(row.bytes(0)); }));
  return mark ? mark : fail("DAMAGED", "the session index is damaged");
}

Result<> Index::set_text_mark(const Entry& entry, const LogMark& mark) {
  DSH_TRY(change("UPDATE sessions SET text_version = ? WHERE key = ?", {entry.text_version, entry.key}));
  return change("REPLACE INTO text_marks VALUES(?, ?)", {entry.key, to_json_text(mark)});
}

Result<> Index::add_passage(int64_t key, std::span<const EventText> events) {
  if (events.empty()) return {};
  std::string lines;
  std::string words;
  for (const EventText& event : events) {
    CodecFor<EventText>::write(event, lines);
    lines += '\n';
    append_words(event, words);
  }
  const int64_t last = DSH_TRY(database_.integer("SELECT max(id) FROM passages WHERE id BETWEEN ? AND ?",
                                                 {first_passage(key), last_passage(key)}));
  const int64_t id = std::max(last + 1, first_passage(key));
  DSH_TRY(change("INSERT INTO passages VALUES(?, ?)", {id, sqlite::Blob{zstd::compress(lines)}}));
  return change("INSERT INTO words(rowid, text) VALUES(?, ?)", {id, words});
}

Result<> Index::remove_passages(int64_t key) {
  std::vector<int64_t> ids;
  DSH_TRY(database_.run("SELECT id FROM passages WHERE id BETWEEN ? AND ?", {first_passage(key), last_passage(key)},
                        [&](const Row& row) { ids.push_back(row.integer(0)); }));
  for (const int64_t id : ids) {
    std::string words;  // FTS5 keeps no copy, and must be told what to take out.
    DSH_TRY(read_passage(id, [&](const EventText& event) {
      append_words(event, words);
      return true;
    }));
    DSH_TRY(change("INSERT INTO words(words, rowid, text) VALUES('delete', ?, ?)", {id, words}));
    DSH_TRY(change("DELETE FROM passages WHERE id = ?", {id}));
    has_remnants_ = true;
  }
  return change("DELETE FROM text_marks WHERE key = ?", {key});
}

Result<std::vector<Passage>> Index::find(const Terms& terms) {
  std::vector<Passage> found;
  for (Terms::Set term = 1; const std::string& phrase : terms.phrases()) {
    // A phrase has only letters, digits and spaces, so nothing in it can end the quotes.
    DSH_TRY(database_.run("SELECT rowid FROM words WHERE words MATCH ? ORDER BY rowid", {'"' + phrase + '"'},
                          [&](const Row& row) { found.push_back({row.integer(0), term}); }));
    term <<= 1U;
  }
  if (terms.phrases().size() > 1) std::ranges::sort(found, {}, &Passage::id);
  std::vector<Passage> merged;
  for (const Passage& passage : found) {
    if (merged.empty() || merged.back().id != passage.id) merged.push_back(passage);
    merged.back().terms |= passage.terms;
  }
  return merged;
}

Result<> Index::read_passage(int64_t id, const std::function<bool(EventText&)>& visit) {
  Result<std::string> lines = fail("DAMAGED", "");
  DSH_TRY(database_.run("SELECT events FROM passages WHERE id = ?", {id}, [&](const Row& row) {
    std::string_view frame = row.bytes(0);
    lines = zstd::take_frame(frame);
  }));
  if (!lines) return fail("DAMAGED", "the session index is damaged");
  for (std::string_view rest = *lines; !rest.empty();) {
    EventText event = DSH_TRY(from_json_text<EventText>(text::take_line(rest)));
    if (!visit(event)) break;
  }
  return {};
}

Result<> Index::merge() {
  has_remnants_ = false;
  return change("INSERT INTO words(words) VALUES('optimize')");
}

Result<> Index::commit() {
  if (has_remnants_) DSH_TRY(merge());  // Until then FTS5 only marks words as deleted.
  return std::exchange(changing_, false) ? database_.run("COMMIT") : Result<>();
}

Result<int64_t> Index::unused_bytes() {
  return DSH_TRY(database_.integer("PRAGMA freelist_count")) * DSH_TRY(database_.integer("PRAGMA page_size"));
}

Result<> Index::shrink() { return database_.script("VACUUM"); }

}  // namespace dsh::query
