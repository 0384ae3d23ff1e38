// The methods by which dsh-world looks at a workspace and puts files back. Names are any bytes, which JSON cannot
// hold, so they travel packed in the attachment.
#pragma once

#include <cstring>

#include "base/describe.h"
#include "base/os/tree.h"

namespace dsh::checkpoint {

using os::NodeKind;

// Why the content of a file or folder is not in a checkpoint. Stored, so the numbers stay.
enum class Gap : uint8_t { none, unread, limit, too_large, ignored, repository, secret, unreadable, special, mount };

// What is at one path.
struct Entry {
  // Set in the stamp of a file so fresh that a further write might leave its times as they are.
  static constexpr int64_t too_fresh = 1;

  NodeKind kind = NodeKind::absent;
  Gap gap = Gap::none;
  int mode = 0;
  int64_t size = 0;
  int64_t stamp = 0;    // Changes with each write. Zero for a folder.
  int64_t content = 0;  // The store's id for its bytes.

  bool has_stamp(int64_t other) const { return (stamp | too_fresh) == (other | too_fresh); }
};

inline std::string path_in(std::string_view folder, std::string_view name) {
  return std::string(folder).append(folder.empty() ? "" : "/").append(name);
}

class Packer {
 public:
  Packer& number(int64_t value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    return *this;
  }
  Packer& text(std::string_view value) {
    number(std::ssize(value)).bytes_.append(value);
    return *this;
  }
  Packer& entry(const Entry& value) {
    number(int64_t{value.mode} << 16 | static_cast<int>(value.gap) << 8 | static_cast<int>(value.kind));
    return number(value.size).number(value.stamp).number(value.content);
  }
  std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

// What is missing reads as zero or empty, and makes `finish` fail.
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {}

  bool has_more() const { return !rest_.empty(); }
  int64_t number() {
    int64_t value = 0;
    if (const std::string_view bytes = take(sizeof value); !bytes.empty())
      std::memcpy(&value, bytes.data(), sizeof value);
    return value;
  }
  std::string_view text() { return take(static_cast<size_t>(number())); }
  Entry entry() {
    const int64_t bits = number();
    Entry value{static_cast<NodeKind>(bits & 0xff),
                static_cast<Gap>(bits >> 8 & 0xff),
                static_cast<int>(bits >> 16 & 07777),
                number(),
                number(),
                number()};
    broken_ = broken_ || value.kind > NodeKind::special || value.gap > Gap::mount || value.size < 0;
    return value;
  }
  Result<> finish() const {
    return broken_ || has_more() ? fail("DAMAGED", "a list of files is malformed") : Result<>();
  }

 private:
  std::string_view take(size_t size) {
    broken_ = broken_ || size > rest_.size();
    if (broken_) return rest_ = {};
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  std::string_view rest_;
  bool broken_ = false;
};

// Attached: the signature of each folder that the caller knows. Attached to the reply, for each other folder: its
// path, its signature, and a text that packs the name and entry of all that it holds.
struct Scan {
  struct Reply {
    std::vector<int64_t> outdated;  // The places, among the known signatures, of those that no folder has now.

    void describe(Fields& fields) { fields.required("outdated", outdated); }
  };
  static constexpr std::string_view method = "checkpoint/scan";

  std::string root;
  std::vector<std::string> secrets;  // Relative to `root`.
  int64_t max_entries = 0;
  int64_t max_file_bytes = 0;
  int64_t max_ignored_file_bytes = 0;
  int64_t time_limit_ms = 0;

  void describe(Fields& fields) {
    fields.required("root", root);
    fields.required("secrets", secrets);
    fields.required("maxEntries", max_entries);
    fields.required("maxFileBytes", max_file_bytes);
    fields.required("maxIgnoredFileBytes", max_ignored_file_bytes);
    fields.required("timeLimitMs", time_limit_ms);
  }
};

// Attached: paths, each with its entry. Attached to the reply, for each: 1 if it is still that file, and its bytes.
struct Fetch {
  static constexpr std::string_view method = "checkpoint/fetch";
  using Reply = Nothing;

  std::string root;

  void describe(Fields& fields) { fields.required("root", root); }
};

// Attached: paths. Attached to the reply, for each: `os::Tree::untouched_since`, or 0 if that is not known.
struct Ages : Fetch {
  static constexpr std::string_view method = "checkpoint/ages";
};

// Attached: a path, the entry and bytes that it must have, and those that it gets.
struct Replace : Fetch {
  static constexpr std::string_view method = "checkpoint/replace";
};

}  // namespace dsh::checkpoint
