#include "plugins/fs/fs.h"

namespace dsh {

Result<> Precondition::check(const std::string& path, const std::string* current_version) const {
  if (kind == Kind::absent && current_version) {
    return fail("FS_NOT_OBSERVED", "{} exists and has not been read in this session; read it first", path);
  }
  if (kind == Kind::version && !current_version) {
    return fail("FS_STALE_VERSION", "{} was deleted after it was read; to make it anew, read it once more first", path);
  }
  if (kind == Kind::version && *current_version != version) {
    return fail("FS_STALE_VERSION", "{} has changed since it was read, and was left as it is; read it again", path);
  }
  return {};
}

}  // namespace dsh
