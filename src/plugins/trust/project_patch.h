// A project's own patch layer, with the plugins that it runs.
#pragma once

#include "kernel/composition.h"
#include "kernel/launch.h"
#include "plugins/trust/trust.h"

namespace dsh {

inline constexpr const char* project_patch_path = ".dsh/cordis.patch.yml";

// One stat, where there is none.
bool has_project_patch(const std::string& folder, const std::string& home);
// The patch and all of .dsh/plugins. Fails on a link, and beyond 1,000 entries or 16 MiB.
Result<ProjectPart> read_project_patch(const std::string& folder);
// Fails with INVALID_CONFIG, naming the key, if the patch does what no project may.
Result<Document> check_project_patch(const ProjectPart& part, const std::string& folder, const Composition& onto);

// Applies the launch folder's patch if it is trusted, and otherwise gives one notice.
Result<> apply_project_patch(Composition& composition, const Launch& launch,
                             const std::function<void(std::string)>& notice);

}  // namespace dsh
