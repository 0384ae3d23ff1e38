#include "apps/web/access.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/os/file.h"
#include "base/os/private_file.h"
#include "base/os/system.h"
#include "base/text.h"

namespace dsh::web {
namespace {

constexpr size_t least_seed_bytes = 32;
constexpr int64_t ticket_life_ms = 120'000;
constexpr auto loopback_names = std::to_array<std::string_view>({"127.0.0.1", "localhost", "[::1]"});

Result<std::string> read_or_make_seed(const std::string& path) {
  if (!os::is_listed(path)) DSH_TRY(os::publish_private_file(path, os::random_uuid() + os::random_uuid() + '\n'));
  if (DSH_TRY(os::status(path)).open_to_others)
    return fail("INVALID_CREDENTIAL", "other users can reach {}; delete it, and a new one is made", path);
  std::string seed(text::trim(DSH_TRY(os::read_file(path, 4096))));
  if (seed.size() >= least_seed_bytes) return seed;
  return fail("INVALID_CREDENTIAL", "{} is too short to be a secret; delete it, and a new one is made", path);
}

// Digests are compared, so the time taken tells nothing of the secret.
bool matches(std::string_view given, std::string_view secret) { return sha256_hex(given) == sha256_hex(secret); }

// A page cannot set a WebSocket's headers, other than its list of protocols.
std::string_view token_in(const ServerRequest& request) {
  constexpr std::string_view bearer = "Bearer ";
  constexpr std::string_view protocol = "secret.";
  if (const std::string_view given = request.header("authorization"); given.starts_with(bearer))
    return given.substr(bearer.size());
  for (std::string_view rest = request.header("sec-websocket-protocol"); !rest.empty();) {
    if (const auto offer = text::trim(text::take_until(rest, ',')); offer.starts_with(protocol))
      return offer.substr(protocol.size());
  }
  return {};
}

std::string_view without_port(std::string_view host) {
  const size_t colon = host.find_last_not_of("0123456789");
  return colon != std::string_view::npos && host[colon] == ':' ? host.substr(0, colon) : host;
}

}  // namespace

Result<Access> Access::open(const std::string& home, int port, std::vector<std::string> hosts) {
  const std::string seed = DSH_TRY(read_or_make_seed(home + "/web-secret"));
  for (std::string& host : hosts) host = text::lower_ascii(host);
  return Access(sha256_hex(fmt::format("{}:{}", port, seed)).substr(0, 40), std::move(hosts));
}

bool Access::is_for_us(const ServerRequest& request) const {
  const auto is_among = [](const auto& names, std::string_view name) { return std::ranges::count(names, name) > 0; };
  const std::string host = text::lower_ascii(request.header("host"));
  const std::string_view name = without_port(host);
  if (!is_among(loopback_names, name) && !is_among(hosts_, name) && !is_among(hosts_, host)) return false;
  if (!request.headers.contains("origin")) return true;
  const std::string origin = text::lower_ascii(request.header("origin"));
  // A proxy may have put its own name for this server in Host.
  return origin == "http://" + host || origin == "https://" + host ||
         std::ranges::any_of(hosts_, [&](const std::string& trusted) { return origin == "https://" + trusted; });
}

bool Access::has_secret(const ServerRequest& request) const { return matches(token_in(request), secret_); }

std::string Access::proof(std::string_view nonce) const { return sha256_hex(fmt::format("{}:{}", nonce, secret_)); }

const std::string& Access::issue_ticket() {
  ticket_ends_at_ = os::now_ms() + ticket_life_ms;
  return ticket_ = os::random_uuid();
}

bool Access::redeem_ticket(const ServerRequest& request) {
  return matches(token_in(request), ticket_) && std::exchange(ticket_ends_at_, 0) > os::now_ms();
}

}  // namespace dsh::web
