// Which stored objects a log refers to, whatever kind of event does so.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace dsh {

using Digests = std::set<std::string, std::less<>>;

// Adds the hex digest of each `sha256:<hex>` in the text.
void collect_digests(std::string_view text, Digests& digests);

}  // namespace dsh
