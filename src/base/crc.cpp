#include "base/crc.h"

#include <zlib.h>

namespace dsh {

int64_t extend_crc(int64_t so_far, std::string_view more) {
  if (more.empty()) return so_far;  // zlib takes a null pointer as a request to start again.
  return static_cast<int64_t>(
      crc32_z(static_cast<uLong>(so_far), reinterpret_cast<const Bytef*>(more.data()), more.size()));
}

}  // namespace dsh
