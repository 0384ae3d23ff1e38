#include "base/os/network.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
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

constexpr auto local_v4 = std::to_array<Range>({{{0}, 8}, {{127}, 8}, {{168, 63, 129, 16}, 32}, {{169, 254}, 16}});
constexpr auto local_v6 = std::to_array<Range>({{{}, 96}, {{0xfe, 0x80}, 10}});

std::string text_of(const sockaddr* address) {
  std::array<char, NI_MAXHOST> text{};
  getnameinfo(address, address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6), text.data(),
              text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

bool is_own(const std::string& address) {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return true;
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owned(first, freeifaddrs);
  for (const ifaddrs* each = first; each; each = each->ifa_next) {
    if (each->ifa_addr && text_of(each->ifa_addr) == address) return true;
  }
  return false;
}

}  // namespace

Result<std::vector<std::string>> resolve_host(const std::string& name) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int code = getaddrinfo(name.c_str(), nullptr, &wanted, &first); code != 0)
    return fail("NOT_FOUND", "{}", gai_strerror(code));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owned(first, freeaddrinfo);
  std::vector<std::string> addresses;
  for (const addrinfo* entry = first; entry; entry = entry->ai_next) addresses.push_back(text_of(entry->ai_addr));
  return addresses;
}

bool is_public_address(const std::string& address) {
  std::array<uint8_t, 16> bytes{};
  if (inet_pton(AF_INET, address.c_str(), bytes.data()) == 1) return !is_in(special_v4, bytes);
  if (inet_pton(AF_INET6, address.c_str(), bytes.data()) != 1) return false;
  if (is_in(wrapping_v6, bytes)) return !is_in(special_v4, std::span(bytes).last(4));
  return global_v6.holds(bytes) && !is_in(special_v6, bytes);
}

bool is_local_address(const std::string& address) {
  std::array<uint8_t, 16> bytes{};
  std::array<char, INET6_ADDRSTRLEN> usual{};
  if (inet_pton(AF_INET, address.c_str(), bytes.data()) == 1) return is_in(local_v4, bytes) || is_own(address);
  if (inet_pton(AF_INET6, address.c_str(), bytes.data()) != 1) return true;
  if (is_in(wrapping_v6, bytes)) return is_local_address(inet_ntop(AF_INET, &bytes[12], usual.data(), usual.size()));
  return is_in(local_v6, bytes) || is_own(inet_ntop(AF_INET6, bytes.data(), usual.data(), usual.size()));
}

std::string private_address_in(const std::string& host) {
  if (host == "localhost" || host.ends_with(".localhost")) return "127.0.0.1";
  // This takes the odd spellings too, such as 0x7f.1.
  if (in_addr parsed{}; inet_aton(host.c_str(), &parsed) != 0) {
    std::array<char, INET_ADDRSTRLEN> usual{};
    inet_ntop(AF_INET, &parsed, usual.data(), usual.size());
    return is_public_address(usual.data()) ? "" : usual.data();
  }
  const std::string inner = host.starts_with('[') ? host.substr(1, host.size() - 2) : "";
  return is_public_address(inner) ? "" : inner;
}

}  // namespace dsh::os
