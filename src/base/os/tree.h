// A folder that someone else may change at any moment. Paths are relative to it, and the kernel refuses any that leads
// through a symbolic link or out of it. Calls block, and errors carry the codes of `errno_error`.
#pragma once

#include <optional>

#include "base/os/fd.h"

namespace dsh::os {

// Stored, so the numbers stay.
enum class NodeKind : uint8_t { absent, file, link, folder, special };

struct Node {
  std::string name;
  NodeKind kind = NodeKind::absent;
  bool on_other_device = false;
  int mode = 0;
  int64_t size = 0;
  int64_t inode = 0;
  int64_t modified_ns = 0;
  int64_t changed_ns = 0;
};

struct NodeContent {
  NodeKind kind = NodeKind::absent;
  int mode = 0;
  std::string bytes;  // A file's, or a link's target.

  bool operator==(const NodeContent&) const = default;
};

class Tree {
 public:
  static Result<Tree> open(const std::string& real_path);

  // In no order. The empty path is the tree's own folder. Fails with TOO_LARGE beyond `most` entries.
  Result<std::vector<Node>> list(const std::string& folder, size_t most) const;
  // The node is as it was after the read. Fails with TOO_LARGE beyond `max_bytes`.
  Result<std::pair<Node, std::string>> read(const std::string& path, size_t max_bytes) const;
  // When a folder was made, or a file made or last written, in ms since 1970. A move leaves that as it is, and no
  // program can set it back. Nothing if the file system keeps no such time, or the file has other names too.
  std::optional<int64_t> untouched_since(const std::string& path) const;
  // In one step, so a crash leaves one or the other. Only an empty folder can go. Fails with CHANGED.
  Result<> replace(const std::string& path, const NodeContent& expected, const NodeContent& wanted) const;

 private:
  Tree(Fd root, uint64_t device) : root_(std::move(root)), device_(device) {}

  Fd root_;
  uint64_t device_;
};

}  // namespace dsh::os
