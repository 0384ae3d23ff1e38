#include "programs/dsh-world/checkpoints.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <future>
#include <thread>

#include "base/os/file.h"
#include "base/os/system.h"
#include "plugins/checkpoints/protocol.h"
#include "programs/dsh-world/ignore_rules.h"

namespace dsh::world {
namespace {

using namespace checkpoint;

constexpr std::array repositories{".git", ".hg", ".jj", ".svn"};
constexpr std::string_view ignored_everywhere = "node_modules/\n__pycache__/\n";
// Tools leave these in the folders that they generate.
constexpr std::array generated_marks{"CACHEDIR.TAG", "pyvenv.cfg"};
constexpr size_t max_ignored_entries = 32;
constexpr size_t max_ignore_file_bytes = 256 << 10;
constexpr size_t most_threads = 4;
constexpr size_t folders_per_thread = 8;
constexpr int64_t ns_per_ms = 1'000'000;

int64_t hash_of(std::string_view bytes) { return static_cast<int64_t>(XXH3_64bits(bytes.data(), bytes.size())); }

int64_t stamp_of(const os::Node& node) {
  const std::array facts{node.inode, node.size, node.modified_ns, node.changed_ns};
  return hash_of({reinterpret_cast<const char*>(facts.data()), sizeof facts}) & ~Entry::too_fresh;
}

// Lists a workspace level by level, so that a limit leaves out what lies deepest.
class Walk {
 public:
  Walk(const os::Tree& tree, const Scan& request) : tree_(tree), request_(request), room_(request.max_entries) {}

  Result<WithBytes<Scan::Reply>> run(std::string_view known_signatures) {
    Entry root;
    folders_.push_back({"", 0, &root, std::make_shared<IgnoreRules>(nullptr, 0, ignored_everywhere)});
    for (size_t begin = 0, end = 1; begin < end; begin = std::exchange(end, folders_.size())) {
      in_parallel(begin, end, [this](Folder& folder) { folder.own->gap = list(folder); });
      for (size_t index = begin; index < end; ++index) queue_children(folders_[index]);
    }
    if (root.gap == Gap::limit) return fail("TOO_LARGE", "the workspace has more entries than maxEntries allows");
    if (root.gap != Gap::none) return fail("PERMISSION_DENIED", "the workspace cannot be listed");
    in_parallel(0, folders_.size(), sign);
    return report(known_signatures);
  }

 private:
  struct Folder {
    std::string path;
    size_t depth;
    Entry* own;  // In its parent.
    std::shared_ptr<const IgnoreRules> rules;
    bool ignored = false;
    int64_t signature = 0;
    std::vector<std::pair<std::string, Entry>> entries;
  };

  void in_parallel(size_t begin, size_t end, const std::function<void(Folder&)>& visit) {
    std::atomic<size_t> next = begin;
    const auto work = [&] {
      for (size_t index = next++; index < end; index = next++) visit(folders_[index]);
    };
    const size_t threads =
        std::min({most_threads, size_t{std::thread::hardware_concurrency()}, (end - begin) / folders_per_thread});
    std::vector<std::future<void>> helpers;
    while (helpers.size() + 1 < threads) helpers.push_back(std::async(work));
    work();
    for (std::future<void>& helper : helpers) helper.get();
  }

  Gap list(Folder& folder) {
    const int64_t room = room_;
    if (room <= 0 || os::now_ms() - started_ms_ > request_.time_limit_ms) return Gap::limit;
    folder.ignored = folder.depth > 0 && folder.rules->ignores(folder.path, true);
    auto nodes = tree_.list(folder.path, folder.ignored ? max_ignored_entries : static_cast<size_t>(room));
    if (!nodes && nodes.error().code == "TOO_LARGE") return folder.ignored ? Gap::ignored : Gap::limit;
    if (!nodes) return Gap::unreadable;
    for (const os::Node& node : *nodes) {
      if (folder.depth > 0 && std::ranges::count(generated_marks, node.name) > 0) return Gap::ignored;
      if (node.name != ".gitignore" || node.kind != NodeKind::file) continue;
      if (const auto file = tree_.read(path_in(folder.path, node.name), max_ignore_file_bytes))
        folder.rules = std::make_shared<IgnoreRules>(folder.rules, folder.depth, file->second);
    }
    room_ -= std::ssize(*nodes);
    folder.entries.reserve(nodes->size());
    for (os::Node& node : *nodes) {
      Entry entry{node.kind, gap_of(folder, node), node.mode};
      if (node.kind != NodeKind::folder && entry.gap != Gap::secret) {
        entry.size = node.size;
        entry.stamp = stamp_of(node) | (is_too_fresh(node) ? Entry::too_fresh : 0);
      }
      folder.entries.emplace_back(std::move(node.name), entry);
    }
    return Gap::none;
  }

  Gap gap_of(const Folder& folder, const os::Node& node) const {
    const auto is_it = [&](const std::string& secret) {
      return secret.ends_with(node.name) && secret == path_in(folder.path, node.name);
    };
    if (std::ranges::any_of(request_.secrets, is_it)) return Gap::secret;
    if (node.name.starts_with('.') && std::ranges::count(repositories, node.name) > 0) return Gap::repository;
    if (node.kind == NodeKind::special) return Gap::special;
    if (node.kind == NodeKind::folder && node.on_other_device) return Gap::mount;
    if (node.kind == NodeKind::folder) return folder.ignored ? Gap::ignored : Gap::none;
    if (node.size > request_.max_file_bytes) return Gap::too_large;
    if (node.size <= request_.max_ignored_file_bytes) return Gap::none;
    return folder.ignored || folder.rules->ignores(path_in(folder.path, node.name), false) ? Gap::ignored : Gap::none;
  }

  // The kernel's clock for files moves in ticks, and some file systems keep only every other second.
  bool is_too_fresh(const os::Node& node) const {
    const int64_t tick_ms = node.changed_ns % (1000 * ns_per_ms) == 0 ? 2000 : 20;
    return node.changed_ns / ns_per_ms > started_ms_ - tick_ms;
  }

  void queue_children(Folder& parent) {
    for (auto& [name, entry] : parent.entries) {
      if (entry.kind != NodeKind::folder || entry.gap != Gap::none) continue;
      folders_.push_back({path_in(parent.path, name), parent.depth + 1, &entry, parent.rules});
    }
  }

  static std::string listing_of(const Folder& folder) {
    Packer packer;
    for (const auto& [name, entry] : folder.entries) packer.text(name).entry(entry);
    return packer.take();
  }

  // A folder with a file that is too fresh gets one that never comes again.
  static void sign(Folder& folder) {
    const bool is_settled = std::ranges::none_of(
        folder.entries, [](const auto& named) { return (named.second.stamp & Entry::too_fresh) != 0; });
    folder.signature = hash_of(listing_of(folder)) ^ hash_of(is_settled ? folder.path : os::random_uuid());
  }

  WithBytes<Scan::Reply> report(std::string_view known_signatures) const {
    std::unordered_map<int64_t, int64_t> unseen;
    int64_t place = 0;
    for (Unpacker known(known_signatures); known.has_more();) unseen[known.number()] = place++;
    Packer changed;
    for (const Folder& folder : folders_) {
      if (folder.own->gap == Gap::none && unseen.erase(folder.signature) == 0)
        changed.text(folder.path).number(folder.signature).text(listing_of(folder));
    }
    Scan::Reply reply;
    for (const auto& [signature, index] : unseen) reply.outdated.push_back(index);
    return {std::move(reply), changed.take()};
  }

  const os::Tree& tree_;
  const Scan& request_;
  int64_t started_ms_ = os::now_ms();
  std::atomic<int64_t> room_;
  std::deque<Folder> folders_;
};

RpcPeer::Replied<Scan> scan(Scan request, std::string known) {
  const os::Tree tree = co_await os::Tree::open(request.root);
  WithBytes<Scan::Reply> reply;
  co_await blocking([&] -> Result<> {
    reply = DSH_TRY(Walk(tree, request).run(known));
    return {};
  });
  co_return reply;
}

RpcPeer::Replied<Fetch> fetch(Fetch request, std::string wanted) {
  const os::Tree tree = co_await os::Tree::open(request.root);
  Packer reply;
  for (Unpacker files(wanted); files.has_more();) {
    const std::string path(files.text());
    const Entry entry = files.entry();
    const auto found = tree.read(path, static_cast<size_t>(entry.size));
    const bool is_same = found && entry.has_stamp(stamp_of(found->first));
    reply.number(is_same ? 1 : 0).text(is_same ? std::string_view(found->second) : "");
  }
  co_return {{}, reply.take()};
}

RpcPeer::Replied<Ages> ages(Ages request, std::string wanted) {
  const os::Tree tree = co_await os::Tree::open(request.root);
  Packer reply;
  for (Unpacker paths(wanted); paths.has_more();)
    reply.number(tree.untouched_since(std::string(paths.text())).value_or(0));
  co_return {{}, reply.take()};
}

RpcPeer::Replied<Replace> replace(Auditor& auditor, Replace request, std::string bytes) {
  Unpacker parts(bytes);
  const std::string path(parts.text());
  std::array<os::NodeContent, 2> sides;
  for (os::NodeContent& side : sides) {
    const Entry entry = parts.entry();
    side = {entry.kind, entry.mode, std::string(parts.text())};
  }
  co_await parts.finish();
  co_await auditor.before_writing(os::join_path(request.root, path));
  co_await (co_await os::Tree::open(request.root)).replace(path, sides[0], sides[1]);
  co_return WithBytes<Nothing>();
}

}  // namespace

void serve_checkpoints(RpcPeer& peer, Auditor& auditor) {
  peer.serve<Scan>(scan);
  peer.serve<Fetch>(fetch);
  peer.serve<Ages>(ages);
  peer.serve<Replace>(std::bind_front(replace, std::ref(auditor)));
}

}  // namespace dsh::world
