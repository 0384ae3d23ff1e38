// A streaming HTTP client on the event loop. It reuses connections, and honours the usual proxy variables,
// SSL_CERT_FILE and SSL_CERT_DIR. It follows no redirects, so a key goes only where it was sent.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/async.h"
#include "base/describe.h"
#include "base/os/fd.h"

namespace dsh {

enum class HttpMethod : uint8_t { post, get };

struct HttpRequest {
  HttpMethod method = HttpMethod::post;
  std::string url;
  std::vector<std::string> headers;    // Each `Name: value`.
  std::vector<std::string_view> body;  // Sent in order, uncopied; must outlive the call.
  Millis idle_limit{300'000};          // The longest wait for any byte.
  bool direct = false;                 // Through no proxy, whatever the environment says.
  bool accepts_compression = false;
  // `host:port:address,...`: a direct connection goes to one of these, and the name is not looked up again.
  std::string pinned;
  bool always_by_proxy = false;  // Ignores NO_PROXY.
};

struct HttpResponse {
  int status = 0;
  StringMap<std::string> headers;  // Names in lower case.

  std::string_view header(std::string_view name) const;
  // What a Retry-After header asks for, in seconds or as a date.
  std::optional<Millis> retry_after() const;
};

enum class Reading : uint8_t { more, done };
using BodyReader = std::function<Result<Reading>(const HttpResponse& response, std::string_view bytes)>;

struct TcpRequest {
  std::string host;
  int port = 0;
  // Asked about each address of the host, just before it is tried. A proxy looks the name up by itself.
  std::function<bool(const std::string& address)> accepts;
  bool direct = false;  // Otherwise it tunnels through the proxy that the environment names for HTTPS.
};

class HttpClient {
 public:
  HttpClient();
  ~HttpClient();

  // Ends when the body does or the reader is done. Fails with TRANSPORT, TIMEOUT, ABORTED or the reader's error.
  Task<HttpResponse> send(HttpRequest request, BodyReader reader, Stop stop);
  // A bare connection. Fails as `send` does.
  Task<os::Fd> connect(TcpRequest request, Stop stop);

 private:
  class Pool;
  std::unique_ptr<Pool> pool_;
};

}  // namespace dsh
