#include "apps/web/site.h"

#include <algorithm>

#include "apps/web/files.h"

namespace dsh::web {
namespace {

ServerResponse refusal(unsigned status, std::string_view reason, HeaderList headers = {}) {
  return {status, fmt::format("{}\n", reason), std::move(headers)};
}

ServerResponse unauthorised() {
  return refusal(401, "This needs the secret from the address that `dsh web` printed.",
                 {{"WWW-Authenticate", "Bearer"}});
}

ServerResponse serve_file(const ServerRequest& request) {
  if (request.method != "GET" && request.method != "HEAD") return refusal(405, "Use GET.", {{"Allow", "GET, HEAD"}});
  const auto file = std::ranges::find(files(), request.path, &File::path);
  if (file == files().end()) return refusal(404, "There is no such page.");
  const bool takes_gzip = request.header("accept-encoding").contains("gzip");
  ServerResponse response{200,
                          std::string(takes_gzip ? file->gzipped : file->plain),
                          {{"Content-Type", std::string(file->type)}, {"Vary", "Accept-Encoding"}}};
  if (takes_gzip) response.headers.emplace_back("Content-Encoding", "gzip");
  if (file->path != "/") response.headers.emplace_back("Cache-Control", "max-age=31536000, immutable");
  return response;
}

}  // namespace

HeaderList safety_headers() {
  return {{"Content-Security-Policy",
           "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
           "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; "
           "trusted-types 'none'"},
          {"Cache-Control", "no-store"},
          {"Cross-Origin-Opener-Policy", "same-origin"},
          {"Cross-Origin-Resource-Policy", "same-origin"},
          {"Referrer-Policy", "no-referrer"},
          {"X-Content-Type-Options", "nosniff"},
          {"X-DNS-Prefetch-Control", "off"}};
}

ServerResponse answer(const ServerRequest& request, Access& access, std::function<void(os::Pipe)> serve_api) {
  if (!access.is_for_us(request))
    return refusal(403,
                   "This Host or Origin is not trusted. To use the app by another name, give --trusted-host NAME.");
  if (request.path == "/proof") return {200, access.proof(request.query)};
  if (request.path == "/sign-in")
    return request.method == "POST" && access.redeem_ticket(request) ? ServerResponse{200, access.secret()}
                                                                     : unauthorised();
  if (request.path != "/api" && !request.path.starts_with("/api/")) return serve_file(request);

  if (!access.has_secret(request)) return unauthorised();
  if (request.path != "/api/rpc") return refusal(404, "The API is a WebSocket at /api/rpc.");
  if (!request.wants_socket) return refusal(426, "This is a WebSocket.", {{"Upgrade", "websocket"}});
  ServerResponse accepted{.on_socket = std::move(serve_api)};
  if (request.headers.contains("sec-websocket-protocol"))
    accepted.headers.emplace_back("Sec-WebSocket-Protocol", "dsh");
  return accepted;
}

}  // namespace dsh::web
