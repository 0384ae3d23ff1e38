// Works out what taking back some changes would do to a workspace as it is now.
#pragma once

#include "plugins/checkpoints/store.h"

namespace dsh::checkpoint {

// A path, and a few words on it.
struct Remark {
  std::string path;  // As `shown_path` gives it.
  std::string reason;

  void describe(Fields& fields) {
    fields.required("path", path);
    fields.required("reason", reason);
  }
};

struct Plan {
  std::vector<Change> steps;  // From what is there now, in order of path.
  std::vector<Remark> conflicts;
  std::vector<Remark> not_covered;

  std::vector<std::string> removed_paths() const;
};

// `history` is oldest first. No step replaces what the store does not hold, or what somebody else has changed.
// `older` are paths to remove whose files were there before the history began, under some other name.
Result<Plan> plan_reversal(Store& store, Snapshot now, std::span<const Change> history,
                           const std::set<std::string>& older);

// The steps in an order that the file system allows, with read-only folders opened for as long as it takes.
std::vector<Change> in_working_order(std::span<const Change> steps);

std::string pack_steps(std::span<const Change> steps);
Result<std::vector<Change>> unpack_steps(std::string_view bytes);

// One printable line, in which other bytes are `\xNN`. A folder ends in a slash.
std::string shown_path(std::string_view path, NodeKind kind);
Remark gap_remark(std::string_view path, const Entry& entry);
// Nothing if the store holds both sides.
std::optional<Remark> gap_remark(const Change& change);

}  // namespace dsh::checkpoint
