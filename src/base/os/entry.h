// Entries of folders as they are, without following links. Calls block.
#pragma once

#include "base/os/file.h"

namespace dsh::os {

enum class EntryKind : uint8_t { file, folder, link, other };

struct Entry {
  EntryKind kind = EntryKind::other;
  unsigned mode = 0;
  uint64_t inode = 0;
  int64_t size = 0;
  int64_t changed_ns = 0;  // Unlike the time of modification, no program can set it.

  bool operator==(const Entry&) const = default;
};

std::optional<Entry> look_at(const std::string& path);

struct Listed {
  std::string name;
  bool is_folder = false;
};
// In no order. Fails if the folder cannot be read.
Result<std::vector<Listed>> list_entries(const std::string& folder);

Result<std::string> read_link(const std::string& path);
Result<> make_link(const std::string& target, const std::string& path);
Result<> rename_entry(const std::string& from, const std::string& to);
Result<> set_mode(const std::string& path, unsigned mode);

}  // namespace dsh::os
