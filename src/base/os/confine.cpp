#include "base/os/confine.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>

#include "base/os/file.h"

namespace dsh::os {
namespace {

// Debian 12's headers stop at the second version of Landlock.
constexpr uint64_t access_truncate = 1ULL << 14;
constexpr uint64_t access_resolve_unix = 1ULL << 16;
constexpr uint64_t scope_abstract_unix_socket = 1ULL << 0;
constexpr uint64_t scope_signal = 1ULL << 1;
struct RulesetAttributes {
  uint64_t handled_access_fs = 0;
  uint64_t handled_access_net = 0;
  uint64_t scoped = 0;
};

constexpr uint64_t reading = LANDLOCK_ACCESS_FS_READ_FILE;
constexpr uint64_t file_writing = LANDLOCK_ACCESS_FS_WRITE_FILE | access_truncate;
constexpr uint64_t folder_writing = LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |
                                    LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG |
                                    LANDLOCK_ACCESS_FS_MAKE_SOCK | LANDLOCK_ACCESS_FS_MAKE_FIFO |
                                    LANDLOCK_ACCESS_FS_MAKE_SYM | LANDLOCK_ACCESS_FS_REFER;
// Granted nowhere. Sockets made inside the domain stay reachable.
constexpr uint64_t forbidden = LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK | access_resolve_unix;

class Ruleset {
 public:
  static Result<Ruleset> create(const RulesetAttributes& attributes) {
    Fd fd(static_cast<int>(syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0)));
    if (!fd) return errno_error("Landlock");
    return Ruleset(std::move(fd), attributes.handled_access_fs);
  }

  // A path that is missing or is a link grants nothing.
  Result<> allow(const std::string& path, uint64_t access) const {
    const Fd target(open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    struct stat info{};
    if (!target || fstat(target.get(), &info) != 0 || S_ISLNK(info.st_mode)) return {};
    if (!S_ISDIR(info.st_mode)) access &= ~folder_writing;
    const landlock_path_beneath_attr rule{access & handled_, target.get()};
    if (syscall(SYS_landlock_add_rule, fd_.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0) != 0)
      return errno_error("Landlock: " + path);
    return {};
  }

  // Landlock can only grant, so hiding a path means granting its siblings, and those of each ancestor.
  Result<> allow_reading_except(const std::string& path, const std::vector<std::string>& hidden) const {
    if (std::ranges::count(hidden, path) > 0) return {};
    if (std::ranges::none_of(hidden, [&](const std::string& secret) { return is_within(secret, path); }))
      return allow(path, reading);
    for (const std::string& name : list_directory(path)) DSH_TRY(allow_reading_except(join_path(path, name), hidden));
    return {};
  }

  Result<> enforce() const {
    return syscall(SYS_landlock_restrict_self, fd_.get(), 0) == 0 ? Result<>() : errno_error("Landlock");
  }

 private:
  Ruleset(Fd fd, uint64_t handled) : fd_(std::move(fd)), handled_(handled) {}

  Fd fd_;
  uint64_t handled_;
};

Result<> restrict_paths(const Confinement& confinement, int abi) {
  RulesetAttributes attributes{.handled_access_fs = reading | file_writing | folder_writing | forbidden};
  if (abi < 2) attributes.handled_access_fs &= ~uint64_t{LANDLOCK_ACCESS_FS_REFER};
  if (abi < landlock_abi_truncate) attributes.handled_access_fs &= ~access_truncate;
  if (abi < landlock_abi_unix_sockets) attributes.handled_access_fs &= ~access_resolve_unix;
  if (abi >= landlock_abi_signals) attributes.scoped = scope_signal | scope_abstract_unix_socket;

  const Ruleset ruleset = DSH_TRY(Ruleset::create(attributes));
  DSH_TRY(ruleset.allow_reading_except("/", confinement.hidden));
  for (const std::string& path : confinement.revealed) DSH_TRY(ruleset.allow(path, reading));
  for (const std::string& path : confinement.writable)
    DSH_TRY(ruleset.allow(path, reading | file_writing | folder_writing));
  for (const char* device : {"/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx"}) {
    DSH_TRY(ruleset.allow(device, file_writing));
  }
  return ruleset.enforce();
}

// Root keeps the capabilities for working on another user's files, as in a container with a mounted project.
Result<> drop_capabilities() {
  constexpr uint32_t kept = 1U << CAP_CHOWN | 1U << CAP_DAC_OVERRIDE | 1U << CAP_FOWNER;
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> sets{};
  if (syscall(SYS_capget, &header, sets.data()) != 0) return errno_error("capget");
  sets = {{{sets[0].effective & kept, sets[0].permitted & kept, 0}, {}}};
  return syscall(SYS_capset, &header, sets.data()) == 0 ? Result<>() : errno_error("capset");
}

Result<> filter_system_calls(bool block_truncate) {
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(seccomp_init(SCMP_ACT_ALLOW), seccomp_release);
  if (!filter) return fail("IO_ERROR", "seccomp: cannot create a filter");
  int error = 0;
  const auto refuse = [&](int call, auto... conditions) {
    const int result =
        seccomp_rule_add(filter.get(), SCMP_ACT_ERRNO(EPERM), call, sizeof...(conditions), conditions...);
    if (result != 0) error = result;
  };
#ifdef __x86_64__
  seccomp_arch_add(filter.get(), SCMP_ARCH_X86);  // Otherwise 32-bit programs would be killed.
#endif
  // The kernel's key rings hold secrets, and the rest reach around path rules or this filter.
  for (const int call : {SCMP_SYS(add_key), SCMP_SYS(keyctl), SCMP_SYS(request_key), SCMP_SYS(bpf),
                         SCMP_SYS(open_by_handle_at), SCMP_SYS(io_uring_setup), SCMP_SYS(userfaultfd)}) {
    refuse(call);
  }
  for (const scmp_datum_t typing : std::array<scmp_datum_t, 2>{TIOCSTI, TIOCLINUX}) {
    refuse(SCMP_SYS(ioctl), scmp_arg_cmp{1, SCMP_CMP_MASKED_EQ, 0xFFFFFFFF, typing});
  }
  if (block_truncate) {
    refuse(SCMP_SYS(truncate));
    refuse(SCMP_SYS(truncate64));
    refuse(SCMP_SYS(openat2));
    refuse(SCMP_SYS(open), scmp_arg_cmp{1, SCMP_CMP_MASKED_EQ, O_ACCMODE | O_TRUNC, O_RDONLY | O_TRUNC});
    refuse(SCMP_SYS(openat), scmp_arg_cmp{2, SCMP_CMP_MASKED_EQ, O_ACCMODE | O_TRUNC, O_RDONLY | O_TRUNC});
  }
  if (error == 0) error = seccomp_load(filter.get());
  errno = -error;
  return error == 0 ? Result<>() : errno_error("seccomp");
}

}  // namespace

int landlock_abi() {
  return std::max(0,
                  static_cast<int>(syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION)));
}

Result<> confine_self(const Confinement& confinement, int max_abi) {
  const int abi = std::min(landlock_abi(), max_abi);
  if (abi == 0 && confinement.landlock_required) return fail("SANDBOX_UNAVAILABLE", "this kernel has no Landlock");
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return errno_error("no_new_privs");
  // The first version forbids all moves between folders, which is too high a price where mounts do the work.
  if (abi >= (confinement.landlock_required ? 1 : 2)) DSH_TRY(restrict_paths(confinement, abi));
  DSH_TRY(drop_capabilities());
  return filter_system_calls(confinement.landlock_required && abi < landlock_abi_truncate);
}

Result<> isolate_from_parent() {
  if (landlock_abi() < landlock_abi_signals) return {};
  // Each layer forbids moves between folders unless it grants them.
  const Ruleset ruleset =
      DSH_TRY(Ruleset::create({.handled_access_fs = LANDLOCK_ACCESS_FS_REFER, .scoped = scope_signal}));
  DSH_TRY(ruleset.allow("/", LANDLOCK_ACCESS_FS_REFER));
  return ruleset.enforce();
}

std::string identity_of(const std::string& path) {
  struct statx info{};
  if (statx(AT_FDCWD, path.c_str(), 0, STATX_INO | STATX_BTIME, &info) != 0) return "";
  // Inode numbers are used again.
  return fmt::format("{}:{}.{}", info.stx_ino, info.stx_btime.tv_sec, info.stx_btime.tv_nsec);
}

Failed execute(const std::vector<std::string>& argv) {
  std::vector<char*> pointers(argv.size() + 1);
  std::ranges::transform(argv, pointers.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  execvp(argv.at(0).c_str(), pointers.data());
  return errno_error("cannot run " + argv[0]);
}

}  // namespace dsh::os
