// Between a file's bytes and UTF-8 text.
#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace dsh {

struct Encoding {
  std::string charset = "UTF-8";
  bool bom = false;
};

struct DecodedText {
  std::string text;  // Without the BOM. Bytes that no charset explains pass through, so they survive an edit.
  Encoding encoding;
};

// Fails with NOT_TEXT for binary data.
Result<DecodedText> decode_text(std::string_view bytes);

// For bytes whose charset is declared. Fails with NOT_TEXT if that is unknown, or they do not fit it.
Result<std::string> decode_as(std::string_view bytes, const std::string& charset);

// Fails with UNENCODABLE, naming the first character that the charset cannot hold.
Result<std::string> encode_text(std::string_view text, const Encoding& encoding);

}  // namespace dsh
