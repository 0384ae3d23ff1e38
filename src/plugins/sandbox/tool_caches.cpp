#include "plugins/sandbox/tool_caches.h"

#include <algorithm>

#include "base/crc.h"
#include "base/os/file.h"
#include "base/os/system.h"
#include "plugins/session/paths.h"

namespace dsh {
namespace {

struct Redirect {
  const char* variable;
  const char* own_folder;
  const char* usual_folder = nullptr;  // In the user's home.
  // What the tool must still find there: settings, and what was installed and not just cached.
  std::vector<const char*> shared;
};

std::vector<Redirect> redirects() {
  return {{"XDG_CACHE_HOME", "xdg", ".cache", {"ms-playwright", "puppeteer", "Cypress", "selenium"}},
          {"CARGO_HOME", "cargo", ".cargo", {"config", "config.toml"}},
          {"GRADLE_USER_HOME", "gradle", ".gradle", {"gradle.properties", "init.gradle", "init.d"}},
          {"GOPATH", "go"},
          {"GOMODCACHE", "go/pkg/mod"},
          {"GOCACHE", "xdg/go-build"},
          {"PIP_CACHE_DIR", "xdg/pip"},
          {"UV_CACHE_DIR", "xdg/uv"},
          {"CCACHE_DIR", "xdg/ccache"},
          {"npm_config_cache", "npm"},
          {"YARN_CACHE_FOLDER", "yarn/cache"},
          {"YARN_GLOBAL_FOLDER", "yarn/global"},
          {"BUN_INSTALL_CACHE_DIR", "bun"},
          {"NUGET_PACKAGES", "nuget"},
          {"PUB_CACHE", "pub"}};
}

}  // namespace

std::string tool_cache_for(const std::string& home, const std::string& workspace) {
  return fmt::format("{}/{}/{:.200}{:08x}", home, tool_caches_folder, project_to_file_name(workspace),
                     extend_crc(0, workspace));
}

void use_tool_cache(Confined& confined, const std::string& cache, const std::vector<std::string>& left_alone) {
  for (const Redirect& redirect : redirects()) {
    if (std::ranges::count(left_alone, redirect.variable) > 0) continue;
    const std::string own = os::join_path(cache, redirect.own_folder);
    confined.environment.push_back(fmt::format("{}={}", redirect.variable, own));
    for (const char* name : redirect.shared) {
      const std::string usual =
          os::env(redirect.variable).value_or(os::join_path(os::user_home(), redirect.usual_folder));
      if (const std::string target = os::join_path(usual, name); os::status(target))
        confined.guarded.links[os::join_path(own, name)] = target;
    }
  }
  if (std::ranges::count(left_alone, "MAVEN_OPTS") > 0) return;
  confined.environment.push_back(
      fmt::format("MAVEN_OPTS={} -Dmaven.repo.local={}/maven -Dmaven.repo.local.tail={}/.m2/repository",
                  os::env("MAVEN_OPTS").value_or(""), cache, os::user_home()));
}

}  // namespace dsh
