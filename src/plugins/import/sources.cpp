#include "plugins/import/sources.h"

#include <charconv>

#include "base/loop.h"
#include "base/text.h"
#include "base/zstd.h"
#include "plugins/import/upstream_log.h"
#include "plugins/jsonl/container.h"
#include "plugins/session/records.h"

namespace dsh::import {
namespace {

constexpr int levels_above_session = 2;  // sessions/<project>/<id>

class FileReader : public LogReader {
 public:
  FileReader(os::File file, jsonl::Compression compression) : file_(std::move(file)), units_(file_, compression, 0) {}

  Result<> read_header() {
    lines_ = DSH_TRY(units_.next()).lines;
    rest_ = lines_;
    const std::string_view line = text::without_bom(text::take_line(rest_));
    const Json record = parse_json(line).value_or(nullptr);
    if (member(record, "format").is_null()) converter_.emplace();
    header_ = DSH_TRY(converter_ ? convert_header(record) : read_header_record(line));
    return {};
  }

  const SessionHeader& header() const override { return header_; }

  Task<LogPage> next() override {
    LogPage page;
    co_await blocking([&] -> Result<> {
      if (const Result<> filled = fill(page); !filled) {
        page.is_last = true;
        page.damage = filled.error().message;
      }
      return {};
    });
    if (converter_ && converter_->inherited()) header_.seed_length = converter_->inherited();
    page.end.events = next_seq_;
    co_return page;
  }

 private:
  Result<> fill(LogPage& page) {
    for (size_t decoded = 0; decoded < page_bytes && !page.is_last;) {
      if (rest_.empty()) {
        jsonl::UnitReader::Unit unit = DSH_TRY(units_.next());
        page.is_last = unit.stored.empty();
        rest_ = lines_ = std::move(unit.lines);
      }
      const std::string_view line = text::take_line(rest_);
      DSH_TRY(converter_ ? converter_->convert(line, next_seq_, page.events)
                         : read_batch(line, next_seq_, page.events));
      decoded += line.size();
    }
    return {};
  }

  os::File file_;
  jsonl::UnitReader units_;
  SessionHeader header_;
  std::optional<Converter> converter_;
  std::string lines_;
  std::string_view rest_;
  Seq next_seq_ = 0;
};

class StoreReader : public LogReader {
 public:
  explicit StoreReader(std::unique_ptr<SessionLog> log) : log_(std::move(log)) {}

  const SessionHeader& header() const override { return log_->header(); }
  Task<LogPage> next() override {
    LogPage page = co_await log_->read(mark_);
    mark_ = page.end;
    co_return page;
  }

 private:
  std::unique_ptr<SessionLog> log_;
  LogMark mark_;
};

Task<std::unique_ptr<LogReader>> open_file(std::string path) {
  std::unique_ptr<FileReader> reader;
  co_await blocking([&] -> Result<> {
    os::File file = DSH_TRY(os::File::open_to_read(path));
    const std::string opening = DSH_TRY(file.read(0, jsonl::max_header_bytes));
    const bool compressed = zstd::starts_with_frame(opening);
    if (!compressed && opening.size() == jsonl::max_header_bytes && !opening.contains('\n'))
      return fail("DAMAGED", "it is not a session log: its first line is too long for a header");
    reader =
        std::make_unique<FileReader>(std::move(file), compressed ? jsonl::Compression::zstd : jsonl::Compression::none);
    return reader->read_header();
  });
  co_return std::move(reader);
}

Task<std::unique_ptr<LogReader>> open_stored(SessionStore* store, std::string id) {
  co_return std::make_unique<StoreReader>(co_await store->open(std::move(id), Access::read));
}

// Of `session[.vN].jsonl[.zstd]`; -1 for any other name.
int generation_of(std::string_view name) {
  if (name.ends_with(".zstd")) name.remove_suffix(5);
  if (name == "session.jsonl") return 0;
  int generation = -1;
  if (!name.starts_with("session.v")) return generation;
  const char* end = std::from_chars(name.begin() + 9, name.end(), generation).ptr;
  return std::string_view(end, name.end()) == ".jsonl" ? generation : -1;
}

void add_logs_in(const std::string& folder, int levels, std::vector<Source>& sources) {
  const std::vector<std::string> names = os::list_directory(folder);
  if (const auto latest = std::ranges::max_element(names, {}, generation_of);
      latest != names.end() && generation_of(*latest) >= 0)
    sources.push_back(file_source(os::join_path(folder, *latest)));
  if (levels == 0) return;
  for (const std::string& name : names) add_logs_in(os::join_path(folder, name), levels - 1, sources);
}

}  // namespace

Source file_source(const std::string& path) { return {path, std::bind_front(open_file, path)}; }

std::vector<Source> folder_sources(const std::string& root) {
  std::vector<Source> sources;
  add_logs_in(root, levels_above_session, sources);
  return sources;
}

Task<std::vector<Source>> store_sources(SessionStore& store) {
  std::vector<Source> sources;
  for (const SessionStamp& stamp : co_await store.stamps())
    sources.push_back({stamp.id, std::bind_front(open_stored, &store, stamp.id)});
  co_return sources;
}

}  // namespace dsh::import
