// The `fs` seam: the bytes of files in the execution world. Paths are absolute. Failures have FS_ codes.
#pragma once

#include "plugins/sandbox/sandbox.h"

namespace dsh {

enum class FileType : uint8_t { file, directory, other };
constexpr auto names_of(FileType /*tag*/) { return std::to_array<std::string_view>({"file", "directory", "other"}); }

struct FileInfo {
  std::string path;  // After `read` and `write`, the one name for the file, however it was reached.
  FileType type = FileType::file;
  int64_t size = 0;
  int64_t modified_ns = 0;
  std::string version;  // Opaque; changes whenever the file does.

  void describe(Fields& fields) {
    fields.sparse("path", path);
    fields.required("type", type);
    fields.required("size", size).at_least(0);
    fields.required("modifiedNs", modified_ns);
    fields.required("version", version);
  }
};

struct FileSlice {
  FileInfo info;
  std::string bytes;
};

// What must be true of a file for a write to go ahead.
struct Precondition {
  enum class Kind : uint8_t { any, absent, version };
  friend constexpr auto names_of(Kind /*tag*/) { return std::to_array<std::string_view>({"any", "absent", "version"}); }

  Kind kind = Kind::any;
  std::string version;

  // Fails with FS_NOT_OBSERVED if the file should be absent and is not, or with FS_STALE_VERSION.
  Result<> check(const std::string& path, const std::string* current_version) const;

  void describe(Fields& fields) {
    fields.required("kind", kind);
    fields.sparse("version", version);
  }
};

class Fs {
 public:
  static constexpr std::string_view key = "fs";
  static constexpr size_t max_transfer_bytes = 64 << 20;
  virtual ~Fs() = default;

  // True if it reaches real files that a call's policy forbids.
  virtual bool ignores_policy() const { return false; }
  // For each path, nothing if it cannot be reached.
  virtual Task<std::vector<std::optional<FileInfo>>> stat(Policy policy, std::vector<std::string> paths, Stop stop) = 0;
  // Refuses anything but a regular file.
  virtual Task<FileSlice> read(Policy policy, std::string path, int64_t offset, size_t max_bytes, Stop stop) = 0;
  // Creates missing folders, and keeps links and modes. A failure leaves the old content.
  virtual Task<FileInfo> write(Policy policy, std::string path, std::string bytes, Precondition precondition,
                               Stop stop) = 0;
};

}  // namespace dsh
