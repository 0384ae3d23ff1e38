#include "base/os/tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>

#include "base/os/system.h"
#include "base/text.h"

namespace dsh::os {
namespace {

Result<Fd> open_by_parts(int from, const std::string& path, int flags) {
  Fd fd(openat(from, path.starts_with('/') ? "/" : ".", (path.empty() ? flags : O_PATH) | O_CLOEXEC));
  for (std::string_view rest = path; fd && !rest.empty();) {
    const std::string part(text::take_until(rest, '/'));
    if (part == "..") return fail("PERMISSION_DENIED", "{} leads out of its folder", path);
    const int part_flags = rest.empty() ? flags : O_PATH | O_DIRECTORY;
    if (!part.empty()) fd = Fd(openat(fd.get(), part.c_str(), part_flags | O_NOFOLLOW | O_CLOEXEC));
  }
  if (!fd) return errno_error(path);
  return fd;
}

Result<Fd> open_linkless(int from, const std::string& path, int flags) {
  const open_how how{.flags = static_cast<uint64_t>(flags | O_CLOEXEC),
                     .resolve = uint64_t{RESOLVE_NO_SYMLINKS} | (from == AT_FDCWD ? 0 : RESOLVE_BENEATH)};
  Fd fd(static_cast<int>(syscall(SYS_openat2, from, path.empty() ? "." : path.c_str(), &how, sizeof how)));
  if (fd) return fd;
  // Under an old Landlock, the sandbox denies this call, whose flags it cannot see.
  return errno == EPERM || errno == ENOSYS ? open_by_parts(from, path, flags) : errno_error(path);
}

int64_t nanoseconds(const timespec& time) {
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(time.tv_nsec));
}

Node node_of(std::string name, const struct stat& info) {
  NodeKind kind = NodeKind::special;
  if (S_ISREG(info.st_mode)) kind = NodeKind::file;
  if (S_ISLNK(info.st_mode)) kind = NodeKind::link;
  if (S_ISDIR(info.st_mode)) kind = NodeKind::folder;
  return {.name = std::move(name),
          .kind = kind,
          .mode = static_cast<int>(info.st_mode & (kind == NodeKind::folder ? ALLPERMS : ACCESSPERMS)),
          .size = info.st_size,
          .inode = static_cast<int64_t>(info.st_ino),
          .modified_ns = nanoseconds(info.st_mtim),
          .changed_ns = nanoseconds(info.st_ctim)};
}

// One name in an open folder.
struct Place {
  Fd folder;
  std::string name;

  static Result<Place> of(const Fd& root, const std::string& path) {
    const size_t start = path.rfind('/') + 1;
    std::string name = path.substr(start);
    if (name.empty() || name == "." || name == "..") return fail("IO_ERROR", "{} names no entry", path);
    return Place{DSH_TRY(open_linkless(root.get(), path.substr(0, start), O_PATH | O_DIRECTORY)), std::move(name)};
  }

  Result<> check(bool succeeded) const { return succeeded ? Result<>() : errno_error(name); }

  Result<std::pair<Node, std::string>> read(size_t max_bytes) const {
    struct stat info{};
    if (fstatat(folder.get(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0) {
      DSH_TRY(check(errno == ENOENT));
      return {};
    }
    std::string bytes;
    if (S_ISLNK(info.st_mode)) {
      bytes.resize(PATH_MAX);
      const ssize_t size = readlinkat(folder.get(), name.c_str(), bytes.data(), bytes.size());
      DSH_TRY(check(size >= 0));
      bytes.resize(static_cast<size_t>(size));
    } else if (S_ISREG(info.st_mode)) {
      if (std::cmp_greater(info.st_size, max_bytes)) return fail("TOO_LARGE", "{} is over {} bytes", name, max_bytes);
      const Fd file = DSH_TRY(open_linkless(folder.get(), name, O_RDONLY | O_NONBLOCK | O_NOCTTY));
      bytes.resize(static_cast<size_t>(info.st_size));
      const ssize_t size = pread(file.get(), bytes.data(), bytes.size(), 0);
      DSH_TRY(check(size >= 0 && fstat(file.get(), &info) == 0));
      if (size != std::ssize(bytes) || size != info.st_size) return fail("CHANGED", "{} is being written", name);
    }
    return std::pair(node_of(name, info), std::move(bytes));
  }

  Result<> set_folder_mode(const std::string& entry, int mode) const {
    const Fd opened = DSH_TRY(open_linkless(folder.get(), entry, O_RDONLY | O_DIRECTORY));
    return check(fchmod(opened.get(), static_cast<mode_t>(mode)) == 0);
  }

  Result<> make(const std::string& entry, const NodeContent& wanted) const {
    if (wanted.kind == NodeKind::link) return check(symlinkat(wanted.bytes.c_str(), folder.get(), entry.c_str()) == 0);
    if (wanted.kind == NodeKind::folder) {
      DSH_TRY(check(mkdirat(folder.get(), entry.c_str(), S_IRWXU) == 0));
      return set_folder_mode(entry, wanted.mode);
    }
    const Fd file(openat(folder.get(), entry.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    DSH_TRY(check(file.get() >= 0));
    DSH_TRY(write_all(file.get(), wanted.bytes, name));
    return check(fchmod(file.get(), static_cast<mode_t>(wanted.mode)) == 0 && fdatasync(file.get()) == 0);
  }

  // Root, working in another user's project, must not take its files over.
  void hand_over(const std::string& entry) const {
    struct stat owner{};
    if (fstatat(folder.get(), name.c_str(), &owner, AT_SYMLINK_NOFOLLOW) == 0 || fstat(folder.get(), &owner) == 0)
      std::ignore = fchownat(folder.get(), entry.c_str(), owner.st_uid, owner.st_gid, AT_SYMLINK_NOFOLLOW);
  }

  Result<> remove(const std::string& entry, NodeKind kind) const {
    return check(unlinkat(folder.get(), entry.c_str(), kind == NodeKind::folder ? AT_REMOVEDIR : 0) == 0);
  }

  Result<> move_in(const std::string& staged, unsigned flags) const {
    return check(renameat2(folder.get(), staged.c_str(), folder.get(), name.c_str(), flags) == 0);
  }

  Result<> require(const NodeContent& expected) const {
    auto found = read(expected.bytes.size());
    if (!found && found.error().code != "TOO_LARGE") return Failed(found.error());
    if (found && NodeContent{found->first.kind, found->first.mode, std::move(found->second)} == expected) return {};
    return fail("CHANGED", "it has just been changed");
  }

  Result<> replace_with(const std::string& staged, const NodeContent& expected, const NodeContent& wanted) const {
    DSH_TRY(make(staged, wanted));
    hand_over(staged);
    DSH_TRY(require(expected));
    const bool has_folder = expected.kind == NodeKind::folder || wanted.kind == NodeKind::folder;
    if (expected.kind == NodeKind::absent || !has_folder) return move_in(staged, 0);
    DSH_TRY(move_in(staged, RENAME_EXCHANGE));
    Result<> removed = remove(staged, expected.kind);
    if (!removed) DSH_TRY(move_in(staged, RENAME_EXCHANGE));
    return removed;
  }
};

}  // namespace

Result<Tree> Tree::open(const std::string& real_path) {
  Fd root = DSH_TRY(open_linkless(AT_FDCWD, real_path, O_PATH | O_DIRECTORY));
  struct stat info{};
  if (fstat(root.get(), &info) != 0) return errno_error(real_path);
  return Tree(std::move(root), info.st_dev);
}

Result<std::vector<Node>> Tree::list(const std::string& folder, size_t most) const {
  const Fd fd = DSH_TRY(open_linkless(root_.get(), folder, O_RDONLY | O_DIRECTORY));
  std::vector<std::string> names;
  alignas(dirent64) std::array<char, 32768> buffer;  // NOLINT(*-member-init): the kernel fills it.
  while (const ssize_t size = getdents64(fd.get(), buffer.data(), buffer.size())) {
    if (size < 0) return errno_error(folder);
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + at);
      at += entry->d_reclen;
      if (const std::string_view name(entry->d_name); name != "." && name != "..") names.emplace_back(name);
    }
    if (names.size() > most) return fail("TOO_LARGE", "the folder has more than {} entries", most);
  }
  std::vector<Node> nodes;
  nodes.reserve(names.size());
  for (std::string& name : names) {
    struct stat info{};
    if (fstatat(fd.get(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) == 0) {
      nodes.emplace_back(node_of(std::move(name), info)).on_other_device = info.st_dev != device_;
    } else if (errno != ENOENT) {
      return errno_error(name);
    }
  }
  return nodes;
}

Result<std::pair<Node, std::string>> Tree::read(const std::string& path, size_t max_bytes) const {
  return DSH_TRY(Place::of(root_, path)).read(max_bytes);
}

std::optional<int64_t> Tree::untouched_since(const std::string& path) const {
  const Result<Place> place = Place::of(root_, path);
  struct statx info{};
  if (!place ||
      statx(place->folder.get(), place->name.c_str(), AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME, &info) !=
          0 ||
      (info.stx_mask & STATX_BTIME) == 0)
    return {};
  const auto milliseconds = [](const statx_timestamp& time) {
    return nanoseconds({time.tv_sec, time.tv_nsec}) / 1'000'000;
  };
  if (S_ISDIR(info.stx_mode)) return milliseconds(info.stx_btime);
  if (info.stx_nlink > 1) return {};
  return std::max(milliseconds(info.stx_btime), milliseconds(info.stx_mtime));
}

Result<> Tree::replace(const std::string& path, const NodeContent& expected, const NodeContent& wanted) const {
  const Place place = DSH_TRY(Place::of(root_, path));
  if (wanted.kind == NodeKind::absent || (wanted.kind == NodeKind::folder && expected.kind == NodeKind::folder)) {
    DSH_TRY(place.require(expected));
    return wanted.kind == NodeKind::absent ? place.remove(place.name, expected.kind)
                                           : place.set_folder_mode(place.name, wanted.mode);
  }
  const std::string staged = ".dsh-" + random_uuid();
  Result<> replaced = place.replace_with(staged, expected, wanted);
  if (!replaced) std::ignore = place.remove(staged, wanted.kind);
  return replaced;
}

}  // namespace dsh::os
