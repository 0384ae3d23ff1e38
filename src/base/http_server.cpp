#include "base/http_server.h"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http.hpp>
#include <boost/beast/websocket.hpp>
#include <list>

#include "base/loop.h"
#include "base/loop_context.h"
#include "base/text.h"
#include "base/tls_relay.h"

namespace dsh {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
namespace websocket = beast::websocket;
using asio::ip::tcp;
using beast::error_code;

constexpr uint32_t max_header_bytes = 32 << 10;
constexpr size_t read_bytes = 32 << 10;
constexpr size_t kept_buffer_bytes = 1 << 20;
constexpr Millis request_limit{10'000};
constexpr Millis response_limit{120'000};
constexpr Millis accept_retry_delay{100};
constexpr std::chrono::seconds silence_limit{60};

class Connection;

struct Site {
  ServerOptions options;
  HttpServer::Handler handler;
  std::list<Connection*> connections;  // Oldest first.
};

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  // `socket` may be one end of a Unix pair, which reads and writes like any other.
  Connection(std::shared_ptr<Site> site, tcp::socket socket) : site_(std::move(site)), stream_(std::move(socket)) {
    site_->connections.push_back(this);
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { site_->connections.remove(this); }

  bool is_socket() const { return to_lines_.is_open(); }

  void close() {
    site_->connections.remove(this);
    deadline_.cancel();
    error_code ignored;
    std::ignore = stream_.next_layer().close(ignored);
    std::ignore = to_lines_.close(ignored);
    std::ignore = from_lines_.close(ignored);
  }

  void read_request() {
    parser_.emplace().header_limit(max_header_bytes);
    parser_->body_limit(0);
    deadline_.set(request_limit, [this] { close(); });
    http::async_read(stream_.next_layer(), incoming_, *parser_, then(&Connection::on_request));
  }

 private:
  using Step = void (Connection::*)(error_code, size_t);
  struct Then {
    std::shared_ptr<Connection> self;
    Step step;

    void operator()(error_code error, size_t bytes = 0) const { ((*self).*step)(error, bytes); }
  };
  Then then(Step step) { return {shared_from_this(), step}; }

  void on_request(error_code error, size_t /*bytes*/) {
    if (error == http::error::header_limit) return respond({431, "The headers are too large.\n"}, false);
    if (error == http::error::body_limit) return respond({413, "A request has no body here.\n"}, false);
    if (error == http::error::end_of_stream || !stream_.next_layer().is_open()) return close();
    if (error) return respond({400, "That is not HTTP.\n"}, false);

    const auto& message = parser_->get();
    std::string_view target = message.target();
    ServerRequest request{message.method_string(), std::string(text::take_until(target, '?'))};
    request.query = target;
    request.wants_socket = websocket::is_upgrade(message);
    for (const auto& field : message) {
      const auto [entry, is_first] = request.headers.try_emplace(text::lower_ascii(field.name_string()));
      entry->second.append(is_first ? "" : ",").append(field.value());
    }
    ServerResponse response = site_->handler(request);
    response.on_socket ? upgrade(std::move(response)) : respond(std::move(response), message.keep_alive());
  }

  static void add_headers(http::fields& fields, const HeaderList& headers) {
    for (const auto& [name, value] : headers) fields.set(name, value);
  }

  void respond(ServerResponse response, bool keep_alive) {
    response_ = {http::int_to_status(response.status), 11, std::move(response.body)};
    response_.set(http::field::content_type, "text/plain; charset=utf-8");
    add_headers(response_, site_->options.headers);
    add_headers(response_, response.headers);
    response_.keep_alive(keep_alive);
    response_.prepare_payload();
    if (parser_->get().method() == http::verb::head) response_.body().clear();
    deadline_.set(response_limit, [this] { close(); });
    http::async_write(stream_.next_layer(), response_, then(&Connection::on_responded));
  }

  void on_responded(error_code error, size_t /*bytes*/) {
    const bool goes_on = !error && response_.keep_alive();
    std::string().swap(response_.body());
    goes_on ? read_request() : close();
  }

  void upgrade(ServerResponse response) {
    Result<os::Pipe> in = os::make_pipe();
    Result<os::Pipe> out = os::make_pipe();
    if (!in || !out) return respond({503, "The server is out of descriptors.\n"}, false);
    to_lines_.assign(in->write.release());
    from_lines_.assign(out->read.release());
    lines_ = {std::move(in->read), std::move(out->write)};
    on_socket_ = std::move(response.on_socket);

    deadline_.cancel();
    stream_.set_option(websocket::stream_base::timeout{request_limit, silence_limit, true});
    stream_.set_option(
        websocket::stream_base::decorator([this, own = std::move(response.headers)](websocket::response_type& reply) {
          add_headers(reply, site_->options.headers);
          add_headers(reply, own);
          reply.erase(http::field::server);
        }));
    stream_.read_message_max(site_->options.max_message_bytes);
    stream_.auto_fragment(false);
    stream_.async_accept(parser_->get(), then(&Connection::on_upgraded));
  }

  void on_upgraded(error_code error, size_t /*bytes*/) {
    if (error || !is_socket()) return close();
    on_socket_(std::move(lines_));
    read_message({}, 0);
    read_lines({}, 0);
  }

  void read_message(error_code error, size_t /*bytes*/) {
    if (error) return close();
    incoming_.clear();
    if (incoming_.capacity() > kept_buffer_bytes) incoming_.shrink_to_fit();
    stream_.async_read(incoming_, then(&Connection::on_message));
  }

  void on_message(error_code error, size_t /*bytes*/) {
    if (error) return close();
    const std::array<asio::const_buffer, 2> line{incoming_.cdata(), asio::buffer("\n", 1)};
    asio::async_write(to_lines_, line, then(&Connection::read_message));
  }

  void read_lines(error_code error, size_t sent_bytes) {
    if (error) return close();
    outgoing_.consume(sent_bytes);
    if (outgoing_.size() == 0 && outgoing_.capacity() > kept_buffer_bytes) outgoing_.shrink_to_fit();
    from_lines_.async_read_some(outgoing_.prepare(read_bytes), then(&Connection::on_lines));
  }

  void on_lines(error_code error, size_t bytes) {
    if (error) return close();
    const size_t before = outgoing_.size();
    outgoing_.commit(bytes);
    const auto* start = static_cast<const char*>(outgoing_.cdata().data());
    const size_t last_end = std::string_view(start + before, bytes).rfind('\n');
    if (last_end == std::string_view::npos) return read_lines({}, 0);
    stream_.async_write(asio::const_buffer(start, before + last_end + 1), then(&Connection::read_lines));
  }

  std::shared_ptr<Site> site_;
  websocket::stream<tcp::socket, false> stream_;
  Timer deadline_;
  beast::flat_buffer incoming_;
  beast::flat_buffer outgoing_;
  std::optional<http::request_parser<http::empty_body>> parser_;
  http::response<http::string_body> response_;
  asio::posix::stream_descriptor to_lines_{loop_context()};
  asio::posix::stream_descriptor from_lines_{loop_context()};
  os::Pipe lines_;
  std::function<void(os::Pipe)> on_socket_;
};

class Listener : public HttpServer {
 public:
  Listener(ServerOptions options, Handler handler, TlsRelay relay)
      : site_(std::make_shared<Site>(std::move(options), std::move(handler))), relay_(std::move(relay)) {}
  ~Listener() override {
    while (!site_->connections.empty()) site_->connections.front()->close();
  }

  Result<> bind() {
    const ServerOptions& options = site_->options;
    try {
      acceptor_ = {loop_context(), {asio::ip::make_address(options.address), static_cast<uint16_t>(options.port)}};
      acceptor_.non_blocking(true);
    } catch (const boost::system::system_error& error) {
      return fail(error.code() == asio::error::address_in_use ? "ADDRESS_IN_USE" : "CANNOT_LISTEN",
                  "cannot listen on port {} of {}: {}", options.port, options.address, error.code().message());
    }
    watch();
    return {};
  }

  int port() const override { return acceptor_.local_endpoint().port(); }

 private:
  void watch() {
    acceptor_.async_wait(tcp::acceptor::wait_read, [this, alive = std::weak_ptr(alive_)](error_code /*error*/) {
      if (!alive.expired()) accept();
    });
  }

  void accept() {
    error_code error;
    tcp::socket socket = acceptor_.accept(error);
    if (error && error != asio::error::would_block) return retry_.set(accept_retry_delay, [this] { watch(); });
    watch();
    if (error || !make_room()) return;
    std::ignore = socket.set_option(tcp::no_delay(true), error);
    if (relay_) {
      Result<os::Fd> plain = relay_(os::Fd(socket.release()));
      if (!plain) return;
      socket.assign(tcp::v4(), plain->release());
    }
    std::make_shared<Connection>(site_, std::move(socket))->read_request();
  }

  // The oldest plain connection gives way, so that strangers who only hold connections open keep nobody out.
  bool make_room() {
    auto& all = site_->connections;
    if (all.size() < site_->options.max_connections) return true;
    const auto oldest = std::ranges::find(all, false, &Connection::is_socket);
    if (oldest == all.end()) return false;
    (*oldest)->close();
    return true;
  }

  std::shared_ptr<Site> site_;
  TlsRelay relay_;
  tcp::acceptor acceptor_{loop_context()};
  Timer retry_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace

std::string_view ServerRequest::header(std::string_view name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string_view() : found->second;
}

Result<std::unique_ptr<HttpServer>> HttpServer::listen(ServerOptions options, Handler handler) {
  TlsRelay relay;
  if (!options.certificate_file.empty()) relay = DSH_TRY(make_tls_relay(options.certificate_file, options.key_file));
  auto listener = std::make_unique<Listener>(std::move(options), std::move(handler), std::move(relay));
  DSH_TRY(listener->bind());
  return listener;
}

}  // namespace dsh
