// The `projectTrust` service: whether the user has accepted exactly this content from this folder. Read the content
// once, ask about what was read, and use only that.
#pragma once

#include "base/describe.h"

namespace dsh {

// One kind of thing that a project brings. Each is trusted apart, so a change to one leaves the others in force.
struct ProjectPart {
  std::string name;
  StringMap<std::string> content;  // Such as each file's bytes, by its path.

  std::string digest() const;
};

struct TrustRecord {
  std::string folder;
  StringMap<std::string> digests;  // By part.

  void describe(Fields& fields) {
    fields.required("folder", folder);
    fields.required("sha256", digests);
  }
};

// Folders are real paths. A record that cannot be read trusts nothing.
class ProjectTrust {
 public:
  static constexpr std::string_view key = "projectTrust";

  explicit ProjectTrust(const std::string& home) : records_(home + "/trust") {}

  bool trusts(const std::string& folder, const ProjectPart& part) const;
  // Whether any content of that part is trusted. If not, there is no need to read it.
  bool knows(const std::string& folder, const std::string& part_name) const;

  // Replaces what was trusted of the folder.
  Result<> grant(const std::string& folder, std::span<const ProjectPart> parts) const;
  Result<> revoke(const std::string& folder) const;
  std::vector<TrustRecord> list() const;

 private:
  std::string path_for(const std::string& folder) const;

  std::string records_;
};

}  // namespace dsh
