#include "base/os/network.h"

#include <arpa/inet.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <memory>
#include <span>

namespace dsh::os {
namespace {

struct Range {
  std::array<uint8_t, 12> start;
  size_t bits;

  bool holds(std::span<const uint8_t> address) const {
    for (size_t bit = 0; bit < bits; ++bit) {
      if (((address[bit / 8] ^ start.at(bit / 8)) & (0x80 >> bit % 8)) != 0) return false;
    }
    return true;
  }
};

// From IANA's registries of special-purpose addresses. Azure's host agent alone lies in public space.
constexpr auto special_v4 = std::to_array<Range>({{{0}, 8},
                                                  {{10}, 8},
                                                  {{100, 64}, 10},
                                                  {{127}, 8},
                                                  {{168, 63, 129, 16}, 32},
                                                  {{169, 254}, 16},
                                                  {{172, 16}, 12},
                                                  {{192, 0, 0}, 24},
                                                  {{192, 0, 2}, 24},
                                                  {{192, 88, 99}, 24},
                                                  {{192, 168}, 16},
                                                  {{198, 18}, 15},
                                                  {{198, 51, 100}, 24},
                                                  {{203, 0, 113}, 24},
                                                  {{224}, 3}});
constexpr Range global_v6{{0x20}, 3};
// Protocol assignments with Teredo, documentation, 6to4, documentation.
constexpr auto special_v6 =
    std::to_array<Range>({{{0x20, 0x01}, 23}, {{0x20, 0x01, 0x0d, 0xb8}, 32}, {{0x20, 0x02}, 16}, {{0x3f, 0xff}, 20}});
// IPv4-mapped and NAT64: the last four bytes are the real destination.
constexpr auto wrapping_v6 =
    std::to_array<Range>({{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff}, 96}, {{0, 0x64, 0xff, 0x9b}, 96}});

bool is_in(std::span<const Range> ranges, std::span<const uint8_t> address) {
  return std::ranges::any_of(ranges, [&](const Range& range) { return range.holds(address); });
}

}  // namespace

Result<std::vector<std::string>> resolve_host(const std::string& name) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int code = getaddrinfo(name.c_str(), nullptr, &wanted, &first); code != 0)
    return fail("NOT_FOUND", "{}", gai_strerror(code));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owned(first, freeaddrinfo);
  std::vector<std::string> addresses;
  for (const addrinfo* entry = first; entry; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    getnameinfo(entry->ai_addr, entry->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
    addresses.emplace_back(text.data());
  }
  return addresses;
}

bool is_public_address(const std::string& address) {
  std::array<uint8_t, 16> bytes{};
  if (inet_pton(AF_INET, address.c_str(), bytes.data()) == 1) return !is_in(special_v4, bytes);
  if (inet_pton(AF_INET6, address.c_str(), bytes.data()) != 1) return false;
  if (is_in(wrapping_v6, bytes)) return !is_in(special_v4, std::span(bytes).last(4));
  return global_v6.holds(bytes) && !is_in(special_v6, bytes);
}

}  // namespace dsh::os
