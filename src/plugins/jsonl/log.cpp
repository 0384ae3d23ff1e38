#include "plugins/jsonl/log.h"

#include "base/crc.h"
#include "base/os/folder.h"
#include "base/os/system.h"
#include "base/zstd.h"

namespace dsh::jsonl {
namespace {

constexpr size_t max_batch_bytes = 128 << 10;

}  // namespace

Task<LogPage> Log::read(LogMark from) {
  LogPage page{.is_last = true};
  if (!disk_.file) co_return page;
  co_await blocking([&, &file = *disk_.file, may_repair = disk_.lock && !has_appended_] -> Result<> {
    page = DSH_TRY(read_page(file, disk_.compression, std::move(from)));
    if (page.is_last && may_repair) return repair(file, page);
    if (!page.damage.empty()) page.damage += "; the rest is left out";
    return {};
  });
  co_return page;
}

// The cache vouches for all before its mark, so none of that needs to be checked.
Task<std::vector<LogMark>> Log::page_starts() {
  std::vector<LogMark> starts;
  if (!disk_.file) co_return starts;
  const std::optional<Checkpoint> cache = co_await read_cache();
  if (!cache || !co_await holds(cache->mark)) co_return starts;
  co_await blocking([&, &file = *disk_.file] -> Result<> {
    starts = DSH_TRY(skim_pages(file, disk_.compression, cache->mark.offset));
    return {};
  });
  co_return starts;
}

Task<bool> Log::holds(LogMark mark) {
  bool same = false;
  if (!disk_.file) co_return same;
  co_await blocking([&, &file = *disk_.file] -> Result<> {
    same = DSH_TRY(starts_as_marked(file, mark));
    return {};
  });
  co_return same;
}

Result<> Log::repair(const os::File& file, LogPage& last) {
  LogMark& end = last.end;
  if (!last.damage.empty()) {
    const std::string aside = fmt::format("{}.damaged-{}", file.path(), os::now_ms());
    const os::File copy = DSH_TRY(os::File::create_private(aside));
    for (int64_t offset = end.offset, size = DSH_TRY(file.status()).size; offset < size; offset += max_batch_bytes)
      DSH_TRY(copy.append(DSH_TRY(file.read(offset, max_batch_bytes))));
    DSH_TRY(copy.sync());
    DSH_TRY(os::sync_directory(disk_.folder));
    DSH_TRY(file.truncate(end.offset));
    last.damage += "; the damaged bytes are kept in " + aside;
  }
  if (disk_.compression == Compression::none && DSH_TRY(file.read(end.offset - 1, 1)) != "\n") {
    DSH_TRY(file.append("\n"));
    end = {end.events, end.offset + 1, extend_crc(end.checksum, "\n")};
  }
  end_ = end;
  end_.version = DSH_TRY(file.status()).version;
  return {};
}

void Log::append(const SessionEvent& event) {
  DSH_ASSERT(bool(disk_.lock));
  has_appended_ = true;
  records_.add(event);
  end_.events = event.seq + 1;
  if (records_.size() >= max_batch_bytes && !write_failed_) {
    std::ignore = write_batch();
  } else if (!batch_timer_.pending()) {
    batch_timer_.set(batch_delay_, [this] { std::ignore = write_batch(); });
  }
}

// Runs on the event loop: it only reaches the page cache, which takes less time than a trip to the pool.
Result<> Log::write_batch() {
  if (broken_) return Failed(*broken_);
  if (records_.lines().empty()) return {};
  write_failed_ = true;
  if (!disk_.file)
    disk_.file = DSH_TRY(os::File::create_private(os::join_path(disk_.folder, file_name(disk_.compression))));
  std::string bytes = wrap(records_.lines(), disk_.compression);
  const auto version = [&] { return disk_.file->status().value_or(os::FileStatus()).version; };
  const bool untouched = end_.offset == 0 || end_.version == version();  // By anything that ignores the lock.
  if (end_.offset == 0) bytes.insert(0, wrap(to_json_text(disk_.header) + '\n', disk_.compression));
  if (Result<> written = disk_.file->append(bytes); !written) {
    if (!disk_.file->truncate(end_.offset)) broken_ = written.error();
    return written;
  }
  end_ = {end_.events, end_.offset + std::ssize(bytes), extend_crc(end_.checksum, bytes), untouched ? version() : ""};
  records_.clear();
  write_failed_ = false;
  return {};
}

Result<> Log::sync_to_disk(const os::File& file) const {
  DSH_TRY(file.sync());
  // At first, the session's, the project's and the store's folders may each hold an entry that was never synced.
  std::string folder = disk_.folder;
  for (int level = 0; synced_size_ == 0 && level < 3; ++level, folder = os::parent_path(folder))
    DSH_TRY(os::sync_directory(folder));
  return {};
}

Task<> Log::flush(Durability durability) {
  co_await write_batch();
  if (durability == Durability::written || !disk_.file) co_return;
  const os::File& file = *disk_.file;
  // One sync serves everyone who asked before it began.
  const int64_t wanted = end_.offset;
  co_await synced_.until([&] { return !syncing_ || synced_size_ >= wanted; });
  if (!broken_ && synced_size_ < wanted) {
    syncing_ = true;
    const int64_t covered = end_.offset;
    const Result<> synced = co_await attempt(blocking([&] { return sync_to_disk(file); }));
    // After a failed sync the kernel may have dropped the pages, so a second one proves nothing.
    if (!synced) broken_ = synced.error();
    synced_size_ = covered;
    syncing_ = false;
    synced_.notify();
  }
  if (broken_) co_await Failed(*broken_);
}

Task<> Log::backdate(int64_t epoch_ms) {
  if (disk_.file) co_await os::set_modified(disk_.file->path(), epoch_ms);
}

// The cache is two frames: the mark, and the bytes.
Task<std::optional<Checkpoint>> Log::read_cache() {
  std::optional<Checkpoint> cache;
  co_await blocking([&] -> Result<> {
    const Result<os::File> file = os::File::open_to_read(cache_path());
    const std::string stored = file ? file->read(0, SIZE_MAX).value_or("") : "";
    std::string_view frames = stored;
    Result<LogMark> mark = from_json_text<LogMark>(zstd::take_frame(frames).value_or(""));
    if (Result<std::string> bytes = zstd::take_frame(frames); mark && bytes)
      cache = {std::move(*mark), std::move(*bytes)};
    return {};
  });
  co_return cache;
}

Task<> Log::write_cache(std::string bytes) {
  co_await write_batch();
  if (!disk_.file) co_return;
  co_await blocking([&, mark = to_json_text(end_)] -> Result<> {
    const std::string frames = zstd::compress(mark) + zstd::compress(bytes);
    // Replacing a file by renaming would make ext4 write it out first, which takes longer than all the rest.
    DSH_TRY(os::remove_tree(cache_path()));
    return DSH_TRY(os::File::create_private(cache_path())).append(frames);
  });
}

}  // namespace dsh::jsonl
