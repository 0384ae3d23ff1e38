#include "base/embedded.h"

namespace dsh {

std::optional<std::string_view> embedded_file(std::string_view path) {
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.path == path) return file.content;
  }
  return {};
}

std::vector<EmbeddedFile> embedded_folder(std::string_view folder) {
  std::vector<EmbeddedFile> files;
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.path.starts_with(folder)) files.push_back({file.path.substr(folder.size()), file.content});
  }
  return files;
}

}  // namespace dsh
