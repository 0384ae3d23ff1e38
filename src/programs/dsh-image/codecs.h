// Image files to pixels and back. The process serves one image and is then killed, so a failure frees nothing.
#pragma once

#include "plugins/attachments/protocol.h"

namespace dsh::image {

struct Picture {
  int width = 0;
  int height = 0;
  std::vector<uint32_t> pixels;  // Each 0xAARRGGBB, row by row.
  int orientation = 1;           // As EXIF numbers it.
  bool lossless = true;          // Whether its file was.
};

// An animation gives its first frame. A JPEG may come out smaller, but not below `limits.stored_dimension`.
Result<Picture> decode(std::string_view file, const Limits& limits);

Result<std::string> encode_png(const Picture& picture);
// Puts white behind what is transparent.
std::string encode_jpeg(const Picture& picture, int quality);

}  // namespace dsh::image
