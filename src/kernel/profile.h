// Finds the layers of a profile and composes them: its bundles, its own patch, the home patch, the project's, then each
// --patch.
#pragma once

#include "kernel/composition.h"

namespace dsh {

// Upstream's rows and config keys that mean nothing here. Users' patches may still name them.
struct Unused {
  std::vector<std::string> rows;
  StringMap<std::vector<std::string>> keys;

  bool has_row(std::string_view name) const;

  void describe(Fields& fields) {
    fields.required("rows", rows);
    fields.required("keys", keys);
  }
};
const Unused& unused_upstream();

struct ProfileRequest {
  std::string name;
  std::string home;
  std::vector<std::string> patch_files;
  bool bundles_only = false;
  std::function<Result<>(Composition&)> apply_project_layer;
};

// Fails with UNKNOWN_PROFILE or INVALID_CONFIG.
Result<Composition> compose_profile(const ProfileRequest& request, const std::function<void(std::string)>& notice);

}  // namespace dsh
