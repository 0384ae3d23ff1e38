#include "plugins/attachments/mentions.h"

namespace dsh {

void collect_digests(std::string_view text, Digests& digests) {
  constexpr std::string_view prefix = "sha256:";
  constexpr size_t length = 64;
  for (size_t at = text.find(prefix); at < text.size(); at = text.find(prefix, at + 1)) {
    const std::string_view digest = text.substr(at + prefix.size(), length);
    if (digest.size() == length && digest.find_first_not_of("0123456789abcdef") == std::string_view::npos)
      digests.emplace(digest);
  }
}

}  // namespace dsh
