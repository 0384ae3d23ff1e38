#include "base/os/confine.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <netinet/in.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <cerrno>
#include <memory>

#include "base/os/file.h"
#include "base/os/tcp.h"

namespace dsh::os {
namespace {

// Debian 12's headers stop at the second version of Landlock.
constexpr uint64_t access_truncate = 1ULL << 14;
constexpr uint64_t access_resolve_unix = 1ULL << 16;
constexpr uint64_t access_connect_tcp = 1ULL << 1;
constexpr int rule_net_port = 2;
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

  // A command's own servers may have any port, and Landlock knows no ranges.
  Result<> allow_unused_ports() const {
    std::bitset<65536> used;
    for (const int port : listening_ports()) used.set(static_cast<size_t>(port));
    for (uint64_t port = IPPORT_RESERVED; port < used.size(); ++port) {
      const std::array rule{access_connect_tcp, port};
      if (!used[port] && syscall(SYS_landlock_add_rule, fd_.get(), rule_net_port, rule.data(), 0) != 0)
        return errno_error("Landlock: ports");
    }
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
  if (confinement.limits_network && abi >= landlock_abi_network) attributes.handled_access_net = access_connect_tcp;

  const Ruleset ruleset = DSH_TRY(Ruleset::create(attributes));
  if (attributes.handled_access_net != 0) DSH_TRY(ruleset.allow_unused_ports());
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

class CallFilter {
 public:
  CallFilter() {
#ifdef __x86_64__
    seccomp_arch_add(filter_.get(), SCMP_ARCH_X86);  // Otherwise 32-bit programs would be killed.
#endif
  }

  static scmp_arg_cmp has(unsigned argument, scmp_datum_t mask, scmp_datum_t bits) {
    return {argument, SCMP_CMP_MASKED_EQ, mask, bits};
  }
  // The kernel ignores the upper half of an int.
  static scmp_arg_cmp is(unsigned argument, scmp_datum_t value) { return has(argument, 0xFFFFFFFF, value); }

  void refuse(int call, auto... conditions) {
    const int result =
        seccomp_rule_add(filter_.get(), SCMP_ACT_ERRNO(EPERM), call, sizeof...(conditions), conditions...);
    if (result != 0) error_ = result;
  }

  Result<> load() {
    errno = -(error_ == 0 ? seccomp_load(filter_.get()) : error_);
    return errno == 0 ? Result<>() : errno_error("seccomp");
  }

 private:
  std::unique_ptr<void, decltype(&seccomp_release)> filter_{seccomp_init(SCMP_ACT_ALLOW), seccomp_release};
  int error_ = 0;
};

constexpr scmp_datum_t socket_type_mask = 0xF;

// What Landlock's TCP rules do not see: other kinds of socket, other protocols, and data sent with the handshake.
void refuse_all_but_tcp(CallFilter& filter) {
  for (const scmp_datum_t family : std::array<scmp_datum_t, 2>{AF_INET, AF_INET6}) {
    for (const scmp_datum_t type : std::array<scmp_datum_t, 4>{SOCK_DGRAM, SOCK_RAW, SOCK_SEQPACKET, SOCK_DCCP})
      filter.refuse(SCMP_SYS(socket), CallFilter::is(0, family), CallFilter::has(1, socket_type_mask, type));
    filter.refuse(SCMP_SYS(socket), CallFilter::is(0, family), scmp_arg_cmp{2, SCMP_CMP_GT, IPPROTO_TCP, 0});
  }
  filter.refuse(SCMP_SYS(sendmsg), CallFilter::has(2, MSG_FASTOPEN, MSG_FASTOPEN));
  for (const int call : {SCMP_SYS(sendto), SCMP_SYS(sendmmsg)})
    filter.refuse(call, CallFilter::has(3, MSG_FASTOPEN, MSG_FASTOPEN));
}

Result<> filter_system_calls(const Confinement& confinement, int abi) {
  CallFilter filter;
  // The kernel's key rings hold secrets, and the rest reach around path rules or this filter.
  for (const int call : {SCMP_SYS(add_key), SCMP_SYS(keyctl), SCMP_SYS(request_key), SCMP_SYS(bpf),
                         SCMP_SYS(open_by_handle_at), SCMP_SYS(io_uring_setup), SCMP_SYS(userfaultfd)}) {
    filter.refuse(call);
  }
  for (const scmp_datum_t typing : std::array<scmp_datum_t, 2>{TIOCSTI, TIOCLINUX})
    filter.refuse(SCMP_SYS(ioctl), CallFilter::is(1, typing));
  // Some of the later families, such as a virtual machine's way to its host, belong to no network namespace.
  filter.refuse(SCMP_SYS(socket), scmp_arg_cmp{0, SCMP_CMP_GT, AF_NETLINK, 0});
  if (confinement.limits_network) refuse_all_but_tcp(filter);
  if (!confinement.landlock_required) return filter.load();

  if (abi < landlock_abi_unix_sockets && !confinement.allows_unix_sockets) {
    filter.refuse(SCMP_SYS(socket), CallFilter::is(0, AF_UNIX));
    // One of a pair of datagram sockets can send to any path. To this family, a raw socket is one too.
    for (const scmp_datum_t type : std::array<scmp_datum_t, 2>{SOCK_DGRAM, SOCK_RAW})
      filter.refuse(SCMP_SYS(socketpair), CallFilter::has(1, socket_type_mask, type));
  }
  if (abi < landlock_abi_truncate) {
    for (const int call : {SCMP_SYS(truncate), SCMP_SYS(truncate64), SCMP_SYS(openat2)}) filter.refuse(call);
    filter.refuse(SCMP_SYS(open), CallFilter::has(1, O_ACCMODE | O_TRUNC, O_RDONLY | O_TRUNC));
    filter.refuse(SCMP_SYS(openat), CallFilter::has(2, O_ACCMODE | O_TRUNC, O_RDONLY | O_TRUNC));
  }
  return filter.load();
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
  return filter_system_calls(confinement, abi);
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
