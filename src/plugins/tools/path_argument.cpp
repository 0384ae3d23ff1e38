#include "plugins/tools/path_argument.h"

#include "base/os/file.h"
#include "base/os/system.h"
#include "base/text.h"

namespace dsh {

Result<std::string> path_argument(const ToolCall& call, std::string_view path) {
  if (text::trim(path).empty() || path.contains('\0'))
    return fail("INVALID_ARGS", "the path is empty or holds a NUL character");
  // Taken literally, it would make a folder named ~, which someone would later try to remove.
  if (std::string expanded = os::expand_home(path); expanded != path) return expanded;
  while (path.starts_with("./") && !path.starts_with(".//")) path.remove_prefix(2);
  return os::join_path(call.session().header().cwd, path);
}

}  // namespace dsh
