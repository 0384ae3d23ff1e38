// The tables of the session index. Calls block. Changes are lost unless committed.
#pragma once

#include "base/sqlite.h"
#include "plugins/query/query.h"
#include "plugins/query/words.h"
#include "plugins/session/store.h"

namespace dsh::query {

struct Entry {
  int64_t key = 0;           // Zero until it is stored.
  int64_t version = 0;       // Of the log that `record` was made from.
  int64_t text_version = 0;  // Of the log that its passages were made from.
  SessionRecord record;
};

// A passage is a run of one session's event texts, as JSON lines. Its id names its session too.
struct Passage {
  int64_t id = 0;
  Terms::Set terms = 0;
};
inline constexpr int passage_bits = 24;

class Index {
 public:
  // Fails with DAMAGED if the file is not an index of this release.
  static Result<Index> open(const std::string& path);
  // Whether the file's first bytes are those of an index, of any release.
  static bool is_index_file(const std::string& path);

  Result<std::vector<Entry>> entries();
  Result<> store(Entry& entry);
  Result<> remove(int64_t key);

  Result<LogMark> text_mark(int64_t key);
  Result<> set_text_mark(const Entry& entry, const LogMark& mark);
  Result<> add_passage(int64_t key, std::span<const EventText> events);
  Result<> remove_passages(int64_t key);

  // The passages with any of the terms, in the order of their ids.
  Result<std::vector<Passage>> find(const Terms& terms);
  // Stops when `visit` returns false.
  Result<> read_passage(int64_t id, const std::function<bool(EventText&)>& visit);

  // Leaves no trace of the passages that were removed.
  Result<> commit();
  // Merges the word lists, which makes searches quicker.
  Result<> merge();
  Result<int64_t> unused_bytes();
  Result<> shrink();

 private:
  explicit Index(sqlite::Database database) : database_(std::move(database)) {}
  Result<> change(const char* sql, std::initializer_list<sqlite::Value> values = {});

  sqlite::Database database_;
  bool changing_ = false;
  bool has_remnants_ = false;
};

}  // namespace dsh::query
