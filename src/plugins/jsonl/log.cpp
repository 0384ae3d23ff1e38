#include "plugins/jsonl/log.h"

#include "base/os/system.h"
#include "base/zstd.h"

namespace dsh::jsonl {
namespace {

constexpr size_t max_batch_bytes = 128 << 10;

}  // namespace

Task<std::optional<std::string>> Log::replay(EventVisitor visit) {
  std::optional<std::string> damage;
  if (!disk_.file) co_return damage;
  co_await blocking([&, &file = *disk_.file, may_repair = disk_.lock && !has_appended_] -> Result<> {
    const Scan found = DSH_TRY(scan(file, disk_.compression, visit));
    std::string remedy = "the rest is left out";
    if (may_repair) remedy = DSH_TRY(repair(file, found));
    if (!found.damage.empty())
      damage = fmt::format("its log is damaged after {} events ({}); {}", found.events, found.damage, remedy);
    return {};
  });
  co_return damage;
}

Result<std::string> Log::repair(const os::File& file, const Scan& found) {
  const std::string aside = fmt::format("{}.damaged-{}", file.path(), os::now_ms());
  if (!found.damage.empty()) {
    const os::File copy = DSH_TRY(os::File::create_private(aside));
    DSH_TRY(copy.append(DSH_TRY(file.read(found.valid_bytes, SIZE_MAX))));
    DSH_TRY(copy.sync());
    DSH_TRY(os::sync_directory(disk_.folder));
    DSH_TRY(file.truncate(found.valid_bytes));
  }
  if (found.lacks_final_newline) DSH_TRY(file.append("\n"));
  disk_.size = DSH_TRY(file.status()).size;
  return "the damaged bytes are kept in " + aside;
}

void Log::append(const SessionEvent& event) {
  DSH_ASSERT(bool(disk_.lock));
  has_appended_ = true;
  records_.add(event);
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
  if (disk_.size == 0) bytes.insert(0, wrap(to_json_text(disk_.header) + '\n', disk_.compression));
  if (Result<> written = disk_.file->append(bytes); !written) {
    if (!disk_.file->truncate(disk_.size)) broken_ = written.error();
    return written;
  }
  disk_.size += std::ssize(bytes);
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
  const int64_t wanted = disk_.size;
  co_await synced_.until([&] { return !syncing_ || synced_size_ >= wanted; });
  if (!broken_ && synced_size_ < wanted) {
    syncing_ = true;
    const int64_t covered = disk_.size;
    const Result<> synced = co_await attempt(blocking([&] { return sync_to_disk(file); }));
    // After a failed sync the kernel may have dropped the pages, so a second one proves nothing.
    if (!synced) broken_ = synced.error();
    synced_size_ = covered;
    syncing_ = false;
    synced_.notify();
  }
  if (broken_) co_await Failed(*broken_);
}

Task<std::optional<std::string>> Log::read_cache() {
  std::optional<std::string> cache;
  if (!disk_.file) co_return cache;
  co_await blocking([&, &file = *disk_.file] -> Result<> {
    const std::string stored = os::read_file(cache_path(), SIZE_MAX).value_or("");
    std::string_view frames = stored;
    if (zstd::take_frame(frames) != DSH_TRY(file.status()).version) return {};
    if (Result<std::string> bytes = zstd::take_frame(frames)) cache = std::move(*bytes);
    return {};
  });
  co_return cache;
}

Task<> Log::write_cache(std::string bytes) {
  if (!disk_.file) co_return;
  co_await blocking([&, &file = *disk_.file] -> Result<> {
    const os::FileStatus status = DSH_TRY(file.status());
    DSH_TRY(os::remove_tree(cache_path()));
    if (status.size != disk_.size) return {};  // Something ignored the lock.
    return DSH_TRY(os::File::create_private(cache_path()))
        .append(zstd::compress(status.version) + zstd::compress(bytes));
  });
}

}  // namespace dsh::jsonl
