// The built web client. web/build.mjs writes the source that defines these.
#pragma once

#include <span>
#include <string_view>

namespace dsh::web {

struct File {
  std::string_view path;  // All but `/` have their content's hash in their name.
  std::string_view type;
  std::string_view plain;
  std::string_view gzipped;
};

std::span<const File> files();

}  // namespace dsh::web
