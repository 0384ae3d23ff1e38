// Files of the source tree that are compiled into the program. cmake/Embed.cmake lists them.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace dsh {

struct EmbeddedFile {
  std::string_view path;
  std::string_view content;
};

std::span<const EmbeddedFile> embedded_files();

std::optional<std::string_view> embedded_file(std::string_view path);
// The files below `folder`, which ends in a slash, with paths relative to it.
std::vector<EmbeddedFile> embedded_folder(std::string_view folder);

}  // namespace dsh
