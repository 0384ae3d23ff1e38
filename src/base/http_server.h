// A server for requests without bodies, and for WebSockets that carry lines. It runs on the event loop.
#pragma once

#include <functional>
#include <memory>

#include "base/describe.h"
#include "base/os/fd.h"

namespace dsh {

using HeaderList = std::vector<std::pair<std::string, std::string>>;

struct ServerRequest {
  std::string method;
  std::string path;  // As sent, without the query.
  std::string query;
  StringMap<std::string> headers;  // By lower-case name. The values of a repeated one are joined by commas.
  bool wants_socket = false;

  std::string_view header(std::string_view name) const;
};

struct ServerResponse {
  unsigned status = 200;
  std::string body;
  HeaderList headers;
  // Accepts a WebSocket. Each message can be read from `lines.read`, with a newline added. Whole lines that are written
  // to `lines.write` go out as messages, several at once if they come fast. Closing either end closes the other.
  std::function<void(os::Pipe lines)> on_socket;
};

struct ServerOptions {
  std::string address;  // Numeric.
  int port = 0;
  std::string certificate_file;  // With these, it speaks TLS.
  std::string key_file;
  HeaderList headers;  // Of every response, also those to requests that cannot be parsed.
  size_t max_connections = 256;
  size_t max_message_bytes = 64 << 20;
};

// Destroying it drops its connections.
class HttpServer {
 public:
  using Handler = std::function<ServerResponse(const ServerRequest&)>;

  // Fails with ADDRESS_IN_USE, CANNOT_LISTEN or INVALID_CERTIFICATE.
  static Result<std::unique_ptr<HttpServer>> listen(ServerOptions options, Handler handler);
  virtual ~HttpServer() = default;

  virtual int port() const = 0;
};

}  // namespace dsh
