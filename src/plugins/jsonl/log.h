// One session's folder: its log file, its cache, and any damaged bytes that were moved aside.
#pragma once

#include "base/async.h"
#include "plugins/jsonl/container.h"
#include "plugins/session/records.h"

namespace dsh::jsonl {

struct WriteOptions {
  bool pack_chunks = true;
  int batch_delay_ms = 200;
};

struct OpenedFile {
  std::string folder;
  os::Fd lock;                   // Held by a writer.
  std::optional<os::File> file;  // A new session has none before its first write.
  Compression compression = Compression::zstd;
  SessionHeader header;
};

class Log : public SessionLog {
 public:
  Log(OpenedFile opened, const WriteOptions& options)
      : disk_(std::move(opened)), records_(options.pack_chunks), batch_delay_(options.batch_delay_ms) {}

  const SessionHeader& header() const override { return disk_.header; }
  Task<LogPage> read(LogMark from) override;
  Task<std::vector<LogMark>> page_starts() override;
  Task<bool> holds(LogMark mark) override;
  void append(const SessionEvent& event) override;
  Task<> flush(Durability durability) override;
  Task<> backdate(int64_t epoch_ms) override;
  Task<std::optional<Checkpoint>> read_cache() override;
  Task<> write_cache(std::string bytes) override;

 private:
  Result<> repair(const os::File& file, LogPage& last);
  Result<> write_batch();
  Result<> sync_to_disk(const os::File& file) const;
  std::string cache_path() const { return disk_.folder + "/projections.zstd"; }

  OpenedFile disk_;
  LogMark end_;  // Of what has been written, and the version in which this writer last left the file.
  RecordWriter records_;
  Millis batch_delay_;
  Timer batch_timer_;
  bool has_appended_ = false;
  bool write_failed_ = false;
  std::optional<Error> broken_;  // The file's content is unknown, so nothing more may be added.
  int64_t synced_size_ = 0;
  bool syncing_ = false;
  Condition synced_;
};

}  // namespace dsh::jsonl
