#include "plugins/web/page_text.h"

#include "base/encoding.h"
#include "base/text.h"

namespace dsh {
namespace {

constexpr size_t meta_search_bytes = 4096;

std::string media_type(std::string_view content_type) {
  return text::lower_ascii(text::trim(text::take_until(content_type, ';')));
}

std::string charset_named_in(std::string_view source) {
  const std::string lower = text::lower_ascii(source);
  const size_t at = lower.find("charset=");
  if (at == std::string::npos) return "";
  const size_t start = std::min(lower.find_first_not_of("\"' ", at + 8), lower.size());
  const std::string label =
      lower.substr(start, lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_", start) - start);
  // On the web these labels mean their supersets, by WHATWG's Encoding Standard.
  const StringMap<std::string> supersets{{"iso-8859-1", "CP1252"}, {"latin1", "CP1252"}, {"us-ascii", "CP1252"},
                                         {"gb2312", "GB18030"},    {"gbk", "GB18030"},   {"shift_jis", "CP932"},
                                         {"euc-kr", "CP949"},      {"utf8", "utf-8"}};
  return supersets.contains(label) ? supersets.at(label) : label;
}

}  // namespace

Result<> require_text_type(std::string_view content_type) {
  const std::string type = media_type(content_type);
  constexpr std::array endings{"json", "xml", "javascript", "yaml", "toml", "x-sh", "octet-stream"};
  if (type.empty() || type.starts_with("text/") ||
      std::ranges::any_of(endings, [&](const char* ending) { return type.ends_with(ending); }))
    return {};
  return fail("WEB_UNSUPPORTED_CONTENT_TYPE", "the page is {}, and only text can be shown", text::one_line(type, 100));
}

Result<PageBody> decode_page(std::string_view content_type, std::string_view bytes) {
  const std::string type = media_type(content_type);
  const std::string start = text::lower_ascii(text::trim(text::without_bom(bytes.substr(0, meta_search_bytes))));
  const bool is_html = type == "text/html" || type == "application/xhtml+xml" ||
                       (type.empty() && (start.starts_with("<!doctype html") || start.starts_with("<html")));
  const BodyKind kind = is_html ? BodyKind::html : BodyKind::text;

  std::string charset = charset_named_in(content_type);
  if (charset.empty() && is_html) charset = charset_named_in(start);
  if (bytes.starts_with(text::utf8_bom) || bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"))
    charset.clear();
  if (charset == "utf-8") return PageBody{kind, text::clean(bytes)};
  if (const auto declared = charset.empty() ? std::nullopt : std::optional(decode_as(bytes, charset));
      declared && *declared)
    return PageBody{kind, text::clean(**declared)};
  const Result<DecodedText> guessed = decode_text(bytes);
  if (!guessed) return fail("WEB_UNSUPPORTED_CONTENT_TYPE", "the page is not text: {}", guessed.error().message);
  return PageBody{kind, text::clean(guessed->text)};
}

}  // namespace dsh
