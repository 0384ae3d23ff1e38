// Files and folders. Calls block, and errors carry the codes of `errno_error`.
#pragma once

#include <functional>
#include <optional>

#include "base/os/fd.h"

namespace dsh::os {

enum class FileKind : uint8_t { file, directory, other };

struct FileStatus {
  FileKind kind;
  int64_t size;
  int64_t modified_ns;
  bool open_to_others;  // Group or others have some access.
  std::string version;  // Changes whenever the file is written or replaced.
};

// Follows links.
Result<FileStatus> status(const std::string& path);
// Whether there is anything of that name, be it a link that leads nowhere.
bool is_listed(const std::string& path);

class File {
 public:
  // Refuses, with NOT_REGULAR_FILE and without waiting, anything but a regular file.
  static Result<File> open_to_read(const std::string& path);
  static Result<File> open_to_append(const std::string& path);
  // For its owner alone; never an existing file.
  static Result<File> create_private(const std::string& path);

  Result<FileStatus> status() const;
  Result<std::string> read(int64_t offset, size_t max_bytes) const;
  Result<> append(std::string_view bytes) const;
  Result<> truncate(int64_t size) const;
  Result<> sync() const;
  const std::string& path() const { return path_; }

 private:
  File(Fd fd, std::string path) : fd_(std::move(fd)), path_(std::move(path)) {}
  static Result<File> open(const std::string& path, int flags);

  Fd fd_;
  std::string path_;
};

// Reads a file or a pipe to its end. Fails with TOO_LARGE beyond `max_bytes`.
Result<std::string> read_file(const std::string& path, size_t max_bytes);

// Gives a user's file new content, keeping its links, mode, owner and attributes, and creating it and its folders
// if need be. A failure leaves the old content. `may_replace` has the last word, given the file's current status.
Result<FileStatus> save_file(const std::string& path, std::string_view bytes,
                             const std::function<Result<>(const std::optional<FileStatus>&)>& may_replace);

// Creates the missing folders of `path` for their owner alone.
Result<> make_private_directories(const std::string& path);
Result<std::string> make_temporary_directory(std::string_view prefix);
Result<> sync_directory(const std::string& path);
// The names in a folder, sorted; none if it cannot be read.
std::vector<std::string> list_directory(const std::string& path);
// Follows no links. What is already gone is no error.
Result<> remove_tree(const std::string& path);
// The kernel's exclusive lock on a folder, held until the descriptor closes. Fails with LOCKED.
Result<Fd> lock_directory(const std::string& path);

// `path` itself if absolute, else under `base`.
std::string join_path(std::string_view base, std::string_view path);
std::string parent_path(std::string_view path);
// Without `.` and `..`, judging by the text alone.
std::string normal_path(std::string_view path);
// Absolute and without links, also where the end of the path does not exist yet.
Result<std::string> real_path(const std::string& path);
// Compares the text of two real paths.
bool is_within(std::string_view path, std::string_view folder);

}  // namespace dsh::os
