#include "base/os/private_file.h"

#include <sys/stat.h>

#include <cstdio>

#include "base/os/file.h"
#include "base/os/system.h"

namespace dsh::os {

Result<> publish_private_file(const std::string& path, std::string_view bytes) {
  const std::string folder = parent_path(path);
  DSH_TRY(make_private_directories(folder));
  const File staged = DSH_TRY(File::create_private(join_path(folder, ".staged-" + random_uuid())));
  const Finally discard([&] { std::ignore = remove_tree(staged.path()); });
  DSH_TRY(staged.append(bytes));
  DSH_TRY(staged.sync());
  if (std::rename(staged.path().c_str(), path.c_str()) != 0) return errno_error(path);
  return sync_directory(folder);
}

Result<> make_private_program(const std::string& path) {
  if (chmod(path.c_str(), S_IRWXU) != 0) return errno_error(path);
  return {};
}

}  // namespace dsh::os
