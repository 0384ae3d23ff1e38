#include "base/tls_relay.h"

#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/write.hpp>

#include "base/loop.h"
#include "base/loop_context.h"

namespace dsh {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using Descriptor = asio::posix::stream_descriptor;

constexpr Millis write_limit{120'000};

class Relay : public std::enable_shared_from_this<Relay> {
 public:
  Relay(std::shared_ptr<asio::ssl::context> context, os::Fd encrypted, os::Fd plain)
      : context_(std::move(context)),
        encrypted_(Descriptor(loop_context(), encrypted.release()), *context_),
        plain_(loop_context(), plain.release()) {}

  void start() {
    encrypted_.async_handshake(asio::ssl::stream_base::server, [self = shared_from_this()](error_code error) {
      error ? self->close() : self->pump(self->encrypted_, self->plain_, self->inward_);
    });
    // The server says nothing before a request, so until then this only notices that it has given up.
    pump(plain_, encrypted_, outward_);
  }

 private:
  struct Direction {
    std::array<char, 16 << 10> bytes;
    Timer deadline;
  };

  void pump(auto& from, auto& to, Direction& way) {
    way.deadline.cancel();
    from.async_read_some(asio::buffer(way.bytes), [&, self = shared_from_this()](error_code unread, size_t size) {
      if (unread) return self->close();
      way.deadline.set(write_limit, [relay = self.get()] { relay->close(); });
      asio::async_write(to, asio::buffer(way.bytes, size), [&, self](error_code unwritten, size_t /*size*/) {
        unwritten ? self->close() : self->pump(from, to, way);
      });
    });
  }

  void close() {
    error_code ignored;
    std::ignore = encrypted_.next_layer().close(ignored);
    std::ignore = plain_.close(ignored);
  }

  std::shared_ptr<asio::ssl::context> context_;
  asio::ssl::stream<Descriptor> encrypted_;
  Descriptor plain_;
  Direction inward_{};
  Direction outward_{};
};

}  // namespace

Result<TlsRelay> make_tls_relay(const std::string& certificate_file, const std::string& key_file) {
  auto context = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  if (error_code error; context->use_certificate_chain_file(certificate_file, error))
    return fail("INVALID_CERTIFICATE", "{} is no certificate in PEM: {}", certificate_file, error.message());
  if (error_code error; context->use_private_key_file(key_file, asio::ssl::context::pem, error))
    return fail("INVALID_CERTIFICATE", "{} is not the certificate's key in PEM: {}", key_file, error.message());
  return [context](os::Fd encrypted) -> Result<os::Fd> {
    auto [ours, theirs] = DSH_TRY(os::make_socket_pair());
    std::make_shared<Relay>(context, std::move(encrypted), std::move(ours))->start();
    return std::move(theirs);
  };
}

}  // namespace dsh
