#include "base/bytes.h"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>
#include <memory>

namespace dsh {
namespace {

const unsigned char* raw(std::string_view bytes) { return reinterpret_cast<const unsigned char*>(bytes.data()); }

}  // namespace

std::string base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), raw(bytes), static_cast<int>(bytes.size()));
  return text;
}

Result<std::string> from_base64(std::string_view text) {
  const std::unique_ptr<EVP_ENCODE_CTX, decltype(&EVP_ENCODE_CTX_free)> decoder(EVP_ENCODE_CTX_new(),
                                                                                EVP_ENCODE_CTX_free);
  std::string bytes(text.size(), '\0');
  auto* const out = reinterpret_cast<unsigned char*>(bytes.data());
  int body = 0;
  int rest = 0;
  EVP_DecodeInit(decoder.get());
  // OpenSSL would take a dash, which base64url has, for the end of the data.
  if (text.contains('-') || EVP_DecodeUpdate(decoder.get(), out, &body, raw(text), static_cast<int>(text.size())) < 0 ||
      EVP_DecodeFinal(decoder.get(), out + body, &rest) < 0)
    return fail("INVALID_VALUE", "the data is not base64");
  bytes.resize(static_cast<size_t>(body) + static_cast<size_t>(rest));
  return bytes;
}

std::string sha256_hex(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(raw(bytes), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace dsh
