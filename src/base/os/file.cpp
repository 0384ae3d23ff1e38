#include "base/os/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "base/os/system.h"

namespace dsh::os {
namespace fs = std::filesystem;
namespace {

constexpr int max_link_hops = 40;

Failed library_error(const std::error_code& error, std::string_view subject) {
  errno = error.value();
  return errno_error(subject);
}

int64_t nanoseconds(const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

FileStatus summarise(const struct stat& info) {
  FileKind kind = FileKind::other;
  if (S_ISREG(info.st_mode)) kind = FileKind::file;
  if (S_ISDIR(info.st_mode)) kind = FileKind::directory;
  return {kind, info.st_size, nanoseconds(info.st_mtim), (info.st_mode & (S_IRWXG | S_IRWXO)) != 0,
          fmt::format("{}:{}:{}:{}", info.st_ino, info.st_size, nanoseconds(info.st_mtim), nanoseconds(info.st_ctim))};
}

Result<Fd> open_fd(const std::string& path, int flags, mode_t mode = 0) {
  Fd fd(::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, mode));
  if (!fd) return errno_error(path);
  return fd;
}

Result<struct stat> stat_fd(const Fd& fd, const std::string& path) {
  struct stat info{};
  if (fstat(fd.get(), &info) != 0) return errno_error(path);
  return info;
}

Result<> require_regular(const FileStatus& status, const std::string& path) {
  if (status.kind == FileKind::file) return {};
  return fail("NOT_REGULAR_FILE", "{} is {}", path,
              status.kind == FileKind::directory ? "a directory" : "a FIFO, socket or device");
}

// Opening a device can have effects of its own, so look first.
Result<Fd> open_regular(const std::string& path, int flags) {
  DSH_TRY(require_regular(DSH_TRY(status(path)), path));
  Fd fd = DSH_TRY(open_fd(path, flags | O_NONBLOCK));
  DSH_TRY(require_regular(summarise(DSH_TRY(stat_fd(fd, path))), path));
  return fd;
}

Result<> write_and_sync(const Fd& fd, std::string_view bytes, const std::string& path) {
  DSH_TRY(write_all(fd.get(), bytes, path));
  if (ftruncate(fd.get(), static_cast<off_t>(bytes.size())) != 0 || fdatasync(fd.get()) != 0) return errno_error(path);
  return {};
}

Result<> create_file(const std::string& path, std::string_view bytes) {
  std::error_code error;
  fs::create_directories(parent_path(path), error);
  if (error) return library_error(error, parent_path(path));
  Result<> written = write_and_sync(DSH_TRY(open_fd(path, O_WRONLY | O_CREAT | O_EXCL, 0666)), bytes, path);
  if (!written) unlink(path.c_str());
  return written;
}

// Atomic, but makes a new inode. Returns false where that would lose links, owner or attributes.
Result<bool> replace_by_rename(const std::string& path, const Fd& old, std::string_view bytes,
                               const std::function<Result<>()>& last_check) {
  const struct stat info = DSH_TRY(stat_fd(old, path));
  if (info.st_nlink > 1 || flistxattr(old.get(), nullptr, 0) > 0) return false;
  const std::string staged = join_path(parent_path(path), ".dsh-" + random_uuid());
  const Result<Fd> fd = open_fd(staged, O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (!fd) return false;
  const auto commit = [&] -> Result<bool> {
    if (fchown(fd->get(), info.st_uid, info.st_gid) != 0) return false;
    DSH_TRY(write_and_sync(*fd, bytes, path));
    if (fchmod(fd->get(), info.st_mode & ALLPERMS) != 0) return false;
    DSH_TRY(last_check());
    return rename(staged.c_str(), path.c_str()) == 0;
  };
  Result<bool> renamed = commit();
  if (renamed != true) unlink(staged.c_str());
  return renamed;
}

Result<> overwrite_in_place(const std::string& path, const Fd& fd, std::string_view bytes) {
  // Claiming the space first makes a full disk fail before any old byte changes.
  const auto size = static_cast<off_t>(bytes.size());
  if (size > 0 && fallocate(fd.get(), FALLOC_FL_KEEP_SIZE, 0, size) != 0 && errno != EOPNOTSUPP)
    return errno_error(path);
  return write_and_sync(fd, bytes, path);
}

}  // namespace

bool is_listed(const std::string& path) { return faccessat(AT_FDCWD, path.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0; }

Result<FileStatus> status(const std::string& path) {
  struct stat info{};
  if (stat(path.c_str(), &info) != 0) return errno_error(path);
  return summarise(info);
}

Result<File> File::open(const std::string& path, int flags) { return File(DSH_TRY(open_regular(path, flags)), path); }
Result<File> File::open_to_read(const std::string& path) { return open(path, O_RDONLY); }
Result<File> File::open_to_append(const std::string& path) { return open(path, O_RDWR | O_APPEND); }

Result<File> File::create_private(const std::string& path) {
  return File(DSH_TRY(open_fd(path, O_RDWR | O_APPEND | O_CREAT | O_EXCL, 0600)), path);
}

Result<FileStatus> File::status() const { return summarise(DSH_TRY(stat_fd(fd_, path_))); }

Result<std::string> File::read(int64_t offset, size_t max_bytes) const {
  // Files in /proc report a size of zero, so the size only chooses the first step.
  size_t step = static_cast<size_t>(std::max<int64_t>(DSH_TRY(status()).size - offset, 0)) + 4096;
  std::string bytes;
  for (ssize_t count = 1; count > 0 && bytes.size() < max_bytes; step = 4096) {
    const size_t filled = bytes.size();
    bytes.resize_and_overwrite(std::min(max_bytes, filled + step), [&](char* data, size_t room) {
      count =
          pread(fd_.get(), data + filled, std::min(room, max_bytes) - filled, offset + static_cast<int64_t>(filled));
      return filled + static_cast<size_t>(std::max<ssize_t>(count, 0));
    });
    if (count < 0) return errno_error(path_);
  }
  return bytes;
}

Result<> File::append(std::string_view bytes) const { return write_all(fd_.get(), bytes, path_); }
Result<> File::truncate(int64_t size) const {
  return ftruncate(fd_.get(), size) == 0 ? Result<>() : errno_error(path_);
}
Result<> File::sync() const { return fdatasync(fd_.get()) == 0 ? Result<>() : errno_error(path_); }

Result<std::string> read_file(const std::string& path, size_t max_bytes) {
  const Fd fd = DSH_TRY(open_fd(path, O_RDONLY));
  std::string bytes;
  errno = 0;
  while (fd.read_available(bytes) != Input::ended) {
    if (bytes.size() > max_bytes) return fail("TOO_LARGE", "{} is larger than {} bytes", path, max_bytes);
    errno = 0;
  }
  if (errno != 0) return errno_error(path);
  return bytes;
}

Result<FileStatus> save_file(const std::string& path, std::string_view bytes,
                             const std::function<Result<>(const std::optional<FileStatus>&)>& may_replace) {
  const std::string target = DSH_TRY(real_path(path));
  const Result<Fd> old = open_regular(target, O_WRONLY);
  if (old) {
    const auto check = [&] -> Result<> { return may_replace(DSH_TRY(status(target))); };
    if (!DSH_TRY(replace_by_rename(target, *old, bytes, check))) {
      DSH_TRY(check());
      DSH_TRY(overwrite_in_place(target, *old, bytes));
    }
  } else {
    if (old.error().code != "NOT_FOUND") return Failed(old.error());
    DSH_TRY(may_replace(std::nullopt));
    DSH_TRY(create_file(target, bytes));
  }
  return status(target);
}

Result<> make_private_directories(const std::string& path) {
  if (mkdir(path.c_str(), 0700) == 0 || errno == EEXIST) return {};
  if (errno != ENOENT || parent_path(path) == path) return errno_error(path);
  DSH_TRY(make_private_directories(parent_path(path)));
  return mkdir(path.c_str(), 0700) == 0 || errno == EEXIST ? Result<>() : errno_error(path);
}

Result<std::string> make_temporary_directory(std::string_view prefix) {
  std::string path = join_path(temporary_directory(), fmt::format("{}XXXXXX", prefix));
  if (!mkdtemp(path.data())) return errno_error(path);
  return real_path(path);
}

Result<> sync_directory(const std::string& path) {
  const Fd fd = DSH_TRY(open_fd(path, O_RDONLY | O_DIRECTORY));
  return fsync(fd.get()) == 0 || errno == EINVAL ? Result<>() : errno_error(path);
}

std::vector<std::string> list_directory(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(path, error), end; !error && entry != end; entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  std::ranges::sort(names);
  return names;
}

Result<> remove_tree(const std::string& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (error == std::errc::permission_denied) {  // Go, for one, makes its cache's folders read-only.
    for (fs::recursive_directory_iterator entry(path, error), end; entry != end; entry.increment(error)) {
      if (entry->is_directory(error) && !entry->is_symlink(error))
        fs::permissions(*entry, fs::perms::owner_all, fs::perm_options::add | fs::perm_options::nofollow, error);
    }
    fs::remove_all(path, error);
  }
  return error ? library_error(error, path) : Result<>();
}

Result<Fd> lock_directory(const std::string& path) {
  Fd fd = DSH_TRY(open_fd(path, O_RDONLY | O_DIRECTORY));
  if (flock(fd.get(), LOCK_EX | LOCK_NB) == 0) return fd;
  return errno == EWOULDBLOCK ? fail("LOCKED", "{} is locked", path) : errno_error(path);
}

std::string join_path(std::string_view base, std::string_view path) {
  if (path.starts_with('/')) return std::string(path);
  return fmt::format("{}{}{}", base, base.ends_with('/') ? "" : "/", path);
}

std::string parent_path(std::string_view path) { return fs::path(path).parent_path(); }

std::string normal_path(std::string_view path) { return fs::path(path).lexically_normal(); }

Result<std::string> real_path(const std::string& path) {
  if (path.contains('\0')) return fail("NOT_FOUND", "a path cannot hold a NUL character");
  fs::path current = path;
  for (int hops = 0; hops < max_link_hops; ++hops) {
    std::error_code error;
    current = fs::weakly_canonical(fs::absolute(current, error), error);
    if (error) return library_error(error, path);
    // weakly_canonical stops at a link whose target does not exist yet.
    const fs::path target = fs::read_symlink(current, error);
    if (error) return (current.has_filename() ? current : current.parent_path()).string();
    current = current.parent_path() / target;
  }
  errno = ELOOP;
  return errno_error(path);
}

bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || folder == "/" || path[folder.size()] == '/');
}

}  // namespace dsh::os
