// Turns a web page into Markdown. It is here, and not in dsh, because the parser can abort on a hostile page.
#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace dsh::world {

// `html` is UTF-8. Links stay as the page wrote them. Fails with TOO_LARGE if it nests too deeply or needs too much
// memory.
Result<std::string> html_to_markdown(std::string_view html);

}  // namespace dsh::world
