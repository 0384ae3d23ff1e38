// From a response's bytes to its text.
#pragma once

#include "plugins/web/web.h"

namespace dsh {

// Fails with WEB_UNSUPPORTED_CONTENT_TYPE unless a response of this Content-Type may be text.
Result<> require_text_type(std::string_view content_type);

// The charset is the BOM's, the header's, the page's own or a guess, in that order.
Result<PageBody> decode_page(std::string_view content_type, std::string_view bytes);

}  // namespace dsh
