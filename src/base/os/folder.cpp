#include "base/os/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>

namespace dsh::os {
namespace fs = std::filesystem;
namespace {

int64_t nanoseconds(const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

Result<> copy_entry(const std::string& source, const std::string& target, const std::string& from,
                    const std::string& to, const std::vector<std::string>& left_out) {
  if (std::ranges::count(left_out, source) > 0) return {};
  struct stat info{};
  if (lstat(source.c_str(), &info) != 0) return errno_error(source);
  std::error_code error;
  if (S_ISDIR(info.st_mode)) {
    DSH_TRY(make_private_directories(target));
    for (const std::string& name : Folder(source).names())
      DSH_TRY(copy_entry(join_path(source, name), join_path(target, name), from, to, left_out));
  } else if (S_ISLNK(info.st_mode)) {
    const std::string link = fs::read_symlink(source, error);
    if (!error) fs::create_symlink(is_within(link, from) ? to + link.substr(from.size()) : link, target, error);
  } else if (S_ISREG(info.st_mode)) {
    fs::copy_file(source, target, error);
  }
  errno = error.value();
  if (error) return errno_error(source);
  const std::array times{info.st_atim, info.st_mtim};
  utimensat(AT_FDCWD, target.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
  return {};
}

}  // namespace

Folder::Folder(const std::string& path) : fd_(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {}

std::vector<std::string> Folder::names() const {
  std::vector<std::string> found;
  DIR* stream = fdopendir(openat(fd_.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!stream) return found;
  while (const dirent* entry = readdir(stream)) {
    if (const std::string_view name = entry->d_name; name != "." && name != "..") found.emplace_back(name);
  }
  closedir(stream);
  return found;
}

std::optional<FileStamp> Folder::stamp(const std::string& relative_path) const {
  struct stat info{};
  if (fstatat(fd_.get(), relative_path.c_str(), &info, 0) != 0 || !S_ISREG(info.st_mode)) return {};
  const std::array<int64_t, 4> facts{static_cast<int64_t>(info.st_ino), info.st_size, nanoseconds(info.st_mtim),
                                     nanoseconds(info.st_ctim)};
  const size_t hash = std::hash<std::string_view>()({reinterpret_cast<const char*>(facts.data()), sizeof facts});
  return FileStamp{info.st_size, nanoseconds(info.st_mtim), static_cast<int64_t>(hash)};
}

TreeSize measure_tree(const std::string& path) {
  struct stat info{};
  if (lstat(path.c_str(), &info) != 0) return {};
  if (!S_ISDIR(info.st_mode)) return {info.st_size, nanoseconds(info.st_mtim)};
  TreeSize whole{0, nanoseconds(info.st_mtim)};
  for (const std::string& name : Folder(path).names()) {
    const TreeSize part = measure_tree(join_path(path, name));
    whole = {whole.bytes + part.bytes, std::max(whole.newest_ns, part.newest_ns)};
  }
  return whole;
}

Result<> copy_tree(const std::string& from, const std::string& to, const std::vector<std::string>& left_out) {
  return copy_entry(from, to, from, to, left_out);
}

Result<> set_modified(const std::string& path, int64_t epoch_ms) {
  const std::array times{timespec{0, UTIME_OMIT}, timespec{epoch_ms / 1000, epoch_ms % 1000 * 1'000'000}};
  return utimensat(AT_FDCWD, path.c_str(), times.data(), 0) == 0 ? Result<>() : errno_error(path);
}

Result<Fd> lock_byte(const std::string& path, int64_t offset) {
  Fd fd(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!fd) return errno_error(path);
  const struct flock range{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = offset, .l_len = 1};
  if (fcntl(fd.get(), F_OFD_SETLK, &range) == 0) return fd;
  return errno == EAGAIN || errno == EACCES ? fail("LOCKED", "{} is locked", path) : errno_error(path);
}

}  // namespace dsh::os
