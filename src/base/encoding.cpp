#include "base/encoding.h"

#include <iconv.h>
#include <uchardet/uchardet.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>

#include "base/text.h"

namespace dsh {
namespace {

using namespace std::string_view_literals;

// On failure, the offset of the first byte that cannot be converted.
std::expected<std::string, size_t> convert(std::string_view input, const std::string& from, const std::string& to) {
  iconv_t opened = iconv_open(to.c_str(), from.c_str());
  if (reinterpret_cast<intptr_t>(opened) == -1) return std::unexpected(0);
  const std::unique_ptr<void, decltype(&iconv_close)> converter(opened, iconv_close);
  std::string out(4 * input.size() + 16, '\0');
  char* in_at = const_cast<char*>(input.data());
  char* out_at = out.data();
  size_t in_left = input.size();
  size_t out_left = out.size();
  if (iconv(opened, &in_at, &in_left, &out_at, &out_left) != 0) return std::unexpected(input.size() - in_left);
  iconv(opened, nullptr, nullptr, &out_at, &out_left);
  out.resize(out.size() - out_left);
  return out;
}

std::string detect_charset(std::string_view bytes) {
  // uchardet does not tell the byte order.
  constexpr std::array<std::pair<std::string_view, const char*>, 5> marks{{{"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                                                           {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                                                           {"\xFF\xFE", "UTF-16LE"},
                                                                           {"\xFE\xFF", "UTF-16BE"},
                                                                           {text::utf8_bom, "UTF-8"}}};
  for (const auto& [mark, charset] : marks) {
    if (bytes.starts_with(mark)) return charset;
  }
  if (bytes.contains('\0') || text::is_clean(bytes)) return "UTF-8";
  const std::unique_ptr<uchardet, decltype(&uchardet_delete)> detector(uchardet_new(), uchardet_delete);
  uchardet_handle_data(detector.get(), bytes.data(), bytes.size());
  uchardet_data_end(detector.get());
  const std::string charset = uchardet_get_charset(detector.get());
  // Where these read the bytes alike they are the likelier, and a wrong guess would misspell what an edit adds.
  for (const char* common : {"ISO-8859-1", "GBK"}) {
    const auto text = convert(bytes, common, "UTF-8");
    if (text && !charset.empty() && text == convert(bytes, charset, "UTF-8")) return common;
  }
  // iconv's SHIFT_JIS turns backslashes into yen signs, and lacks the characters that Windows added.
  if (charset == "SHIFT_JIS") return "CP932";
  return charset.empty() ? "UTF-8" : charset;
}

}  // namespace

Result<DecodedText> decode_text(std::string_view bytes) {
  DecodedText decoded{std::string(bytes), {}};
  if (const std::string charset = detect_charset(bytes); charset != "UTF-8") {
    // A decoding that does not lead back to the same bytes would let an edit change what it does not name.
    if (auto text = convert(bytes, charset, "UTF-8"); text && convert(*text, "UTF-8", charset) == bytes) {
      decoded = {std::move(*text), {charset}};
    }
  }
  if (decoded.text.contains('\0'))
    return fail("NOT_TEXT", "it holds NUL bytes, so it is binary or UTF-16 without a BOM");
  decoded.encoding.bom = decoded.text.starts_with(text::utf8_bom);
  if (decoded.encoding.bom) decoded.text.erase(0, text::utf8_bom.size());
  return decoded;
}

Result<std::string> decode_as(std::string_view bytes, const std::string& charset) {
  auto text = convert(bytes, charset, "UTF-8");
  if (!text) return fail("NOT_TEXT", "it is not in {}", charset);
  return std::move(*text);
}

Result<std::string> encode_text(std::string_view text, const Encoding& encoding) {
  std::string marked = encoding.bom ? std::string(text::utf8_bom).append(text::without_bom(text)) : std::string(text);
  if (encoding.charset == "UTF-8") return marked;
  auto bytes = convert(marked, "UTF-8", encoding.charset);
  size_t lost_at = bytes ? 0 : bytes.error();
  if (bytes) {
    // iconv silently puts a look-alike in place of some characters.
    const std::string read_back = convert(*bytes, encoding.charset, "UTF-8").value_or("");
    if (read_back == marked) return std::move(*bytes);
    lost_at =
        text::head(marked, static_cast<size_t>(std::ranges::mismatch(marked, read_back).in1 - marked.begin())).size();
  }
  return fail("UNENCODABLE", "its encoding, {}, cannot hold the character \"{}\"", encoding.charset,
              text::first_characters(std::string_view(marked).substr(lost_at), 1));
}

}  // namespace dsh
