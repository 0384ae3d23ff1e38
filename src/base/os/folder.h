// Work on whole folders, and on many files at once. Calls block, and errors carry the codes of `errno_error`.
#pragma once

#include "base/os/file.h"

namespace dsh::os {

struct FileStamp {
  int64_t size = 0;
  int64_t modified_ns = 0;
  int64_t version = 0;  // Changes whenever the file is written or replaced.
};

// An open folder, for looking at thousands of entries without resolving its path each time.
class Folder {
 public:
  explicit Folder(const std::string& path);

  // In no order; none if the folder cannot be read.
  std::vector<std::string> names() const;
  // Follows links. Nothing unless it is a regular file.
  std::optional<FileStamp> stamp(const std::string& relative_path) const;

 private:
  Fd fd_;
};

struct TreeSize {
  int64_t bytes = 0;
  int64_t newest_ns = 0;  // The latest change to anything in it.
};
// Follows no links.
TreeSize measure_tree(const std::string& path);

// Copies the files, folders and links in `from` into the folder `to`, with their times and the files' modes. An
// absolute link into `from` then leads into `to`. The paths `left_out` are not copied.
Result<> copy_tree(const std::string& from, const std::string& to, const std::vector<std::string>& left_out);

Result<> set_modified(const std::string& path, int64_t epoch_ms);

// The kernel's exclusive lock on one byte of a private file, held until the descriptor closes. Fails with LOCKED.
Result<Fd> lock_byte(const std::string& path, int64_t offset);

}  // namespace dsh::os
