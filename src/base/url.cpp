#include "base/url.h"

#include <curl/curl.h>
#include <idn2.h>

#include <algorithm>

#include "base/os/system.h"
#include "base/text.h"

namespace dsh {

Result<Url> Url::parse(const std::string& text, const Url* base) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parts(curl_url(), curl_url_cleanup);
  const auto get = [&](CURLUPart part, unsigned flags = 0) {
    char* value = nullptr;
    curl_url_get(parts.get(), part, &value, flags);
    const std::unique_ptr<char, decltype(&curl_free)> owned(value, curl_free);
    return std::string(value ? value : "");
  };
  if (base) curl_url_set(parts.get(), CURLUPART_URL, base->text.c_str(), 0);
  const std::string_view wanted = text::trim(std::string_view(text).substr(0, text.find('#')));
  if (base && wanted.empty()) return *base;
  if (wanted.contains('\0')) return fail("INVALID_URL", "it holds a NUL character");
  if (const CURLUcode code = curl_url_set(parts.get(), CURLUPART_URL, text::replace_all(wanted, " ", "%20").c_str(), 0))
    return fail("INVALID_URL", "{}", curl_url_strerror(code));
  if (const std::string scheme = get(CURLUPART_SCHEME); scheme != "http" && scheme != "https")
    return fail("INVALID_URL", "it is neither http nor https");
  if (!get(CURLUPART_USER).empty() || !get(CURLUPART_PASSWORD).empty())
    return fail("INVALID_URL", "it holds a user name or password");

  // Written back, so that the host that is checked is the one that is contacted.
  std::string host = get(CURLUPART_HOST);
  if (std::ranges::any_of(host, [](unsigned char byte) { return byte >= 0x80; })) {
    char* ascii = nullptr;
    const int code = idn2_to_ascii_8z(text::clean(host).c_str(), &ascii, IDN2_NFC_INPUT | IDN2_NONTRANSITIONAL);
    host = code == IDN2_OK ? ascii : "";
    idn2_free(ascii);
  }
  host = text::lower_ascii(host);
  if (host.empty() || host.size() > 253 ||
      host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_[]:") != std::string::npos ||
      curl_url_set(parts.get(), CURLUPART_HOST, host.c_str(), 0) != CURLUE_OK)
    return fail("INVALID_URL", "its host is not a valid name");
  std::string whole;
  for (const char byte : get(CURLUPART_URL))
    whole += (byte & 0x80) == 0 ? std::string(1, byte) : fmt::format("%{:02X}", static_cast<unsigned char>(byte));
  return Url{std::move(whole), std::move(host), get(CURLUPART_PORT, CURLU_DEFAULT_PORT)};
}

bool Url::has_proxy() const {
  const bool secure = text.starts_with("https:");
  return os::env("all_proxy") || os::env("ALL_PROXY") ||
         (secure ? os::env("https_proxy") || os::env("HTTPS_PROXY") : os::env("http_proxy").has_value());
}

}  // namespace dsh
