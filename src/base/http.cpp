#include "base/http.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <netdb.h>

#include <algorithm>
#include <charconv>
#include <unordered_map>

#include "base/os/system.h"
#include "base/text.h"

// curl starts OpenSSL at once, which takes a fifth of start-up and of memory, though a local model never needs it.
// OpenSSL starts itself on first use, so cmake/Curl.cmake routes that one call here.
static bool curl_is_starting = false;
int start_openssl(uint64_t options, const void* settings) asm("__real_OPENSSL_init_ssl");
int start_openssl_if_needed(uint64_t options, const void* settings) asm("__wrap_OPENSSL_init_ssl");
int start_openssl_if_needed(uint64_t options, const void* settings) {
  return curl_is_starting ? 1 : start_openssl(options, settings);
}

namespace dsh {
namespace {

using Clock = std::chrono::steady_clock;

// How long a response may take to end after its reader is done, so that the connection can be reused.
constexpr Millis drain_limit{2000};
constexpr long connect_limit_ms = 30'000;

struct Transfer {
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle{curl_easy_init(), curl_easy_cleanup};
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers{nullptr, curl_slist_free_all};
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> pins{nullptr, curl_slist_free_all};
  std::array<char, CURL_ERROR_SIZE> error_text{};
  HttpRequest request;
  size_t body_offset = 0;
  BodyReader reader;
  HttpResponse response;
  std::optional<Result<>> outcome;
  Condition ended;
  Clock::time_point last_activity = Clock::now();
  Timer timer;
  std::optional<TcpRequest> tcp;
  os::Fd connected;

  void end(Result<> result) {
    if (!outcome) outcome = std::move(result);
    ended.notify();
  }

  void watch_idleness() {
    const auto left = std::chrono::ceil<Millis>(last_activity + request.idle_limit - Clock::now());
    if (left <= Millis(0)) {
      end(fail("TIMEOUT", "the server sent nothing for {} ms", request.idle_limit.count()));
    } else {
      timer.set(left, [this] { watch_idleness(); });
    }
  }

  static size_t on_send(char* out, size_t /*one*/, size_t room, Transfer* self) {
    if (self->outcome) return CURL_READFUNC_ABORT;  // The body's owner may be gone.
    self->last_activity = Clock::now();
    size_t skip = self->body_offset;
    size_t copied = 0;
    for (const std::string_view piece : self->request.body) {
      if (skip < piece.size()) copied += piece.copy(out + copied, room - copied, skip);
      skip -= std::min(skip, piece.size());
    }
    self->body_offset += copied;
    return copied;
  }

  // curl rewinds when a reused connection turns out to be closed.
  static int on_seek(Transfer* self, curl_off_t offset, int /*origin*/) {
    self->body_offset = static_cast<size_t>(offset);
    return CURL_SEEKFUNC_OK;
  }

  static size_t on_header(const char* bytes, size_t /*one*/, size_t size, Transfer* self) {
    self->last_activity = Clock::now();
    std::string_view line(bytes, size);
    if (line.starts_with("HTTP/")) {
      long status = 0;
      curl_easy_getinfo(self->handle.get(), CURLINFO_RESPONSE_CODE, &status);
      self->response = {static_cast<int>(status), {}};
    } else if (line.contains(':') && self->response.headers.size() < 256) {
      const std::string name = text::lower_ascii(text::take_until(line, ':'));
      self->response.headers[name] = text::trim(line);
    }
    return size;
  }

  static size_t on_body(const char* bytes, size_t /*one*/, size_t size, Transfer* self) {
    if (self->outcome) return self->outcome->has_value() ? size : 0;
    self->last_activity = Clock::now();
    try {
      const Result<Reading> reading = self->reader(self->response, {bytes, size});
      if (!reading) self->end(Failed(reading.error()));
      if (reading == Reading::done) self->end({});
    } catch (...) {
      self->end(Failed(current_exception_error()));
    }
    return size;
  }

  // A proxy's own address is told from the host's by its port.
  static curl_socket_t on_open_socket(Transfer* self, curlsocktype /*purpose*/, curl_sockaddr* address) {
    std::array<char, NI_MAXHOST> host{};
    std::array<char, NI_MAXSERV> port{};
    getnameinfo(&address->addr, address->addrlen, host.data(), host.size(), port.data(), port.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
    const TcpRequest& tcp = *self->tcp;
    if (tcp.accepts && port.data() == std::to_string(tcp.port) && !tcp.accepts(host.data())) return CURL_SOCKET_BAD;
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
  }

  void configure_tcp() {
    const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(handle.get(), option, value); };
    std::optional<std::string> proxy;
    for (const char* name : {"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"}) {
      if (!proxy && !tcp->direct) proxy = os::env(name);
    }
    set(CURLOPT_PROXY, proxy.value_or("").c_str());
    set(CURLOPT_HTTPPROXYTUNNEL, 1L);
    set(CURLOPT_CONNECT_ONLY, 1L);
    set(CURLOPT_OPENSOCKETFUNCTION, on_open_socket);
    set(CURLOPT_OPENSOCKETDATA, this);
  }

  void keep_socket() {
    curl_socket_t own = CURL_SOCKET_BAD;
    curl_easy_getinfo(handle.get(), CURLINFO_ACTIVESOCKET, &own);
    connected = os::Fd(fcntl(own, F_DUPFD_CLOEXEC, 0));
  }

  // A large buffer sends a long history in fewer writes, but lasts as long as the transfer.
  void configure(bool is_one_of_many = false) {
    const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(handle.get(), option, value); };
    request.headers.emplace_back("Expect:");
    for (const std::string& header : request.headers)
      headers.reset(curl_slist_append(headers.release(), header.c_str()));
    curl_off_t body_size = 0;
    for (const std::string_view piece : request.body) body_size += static_cast<curl_off_t>(piece.size());

    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_HTTPHEADER, headers.get());
    set(request.method == HttpMethod::post ? CURLOPT_POST : CURLOPT_HTTPGET, 1L);
    set(CURLOPT_POSTFIELDSIZE_LARGE, body_size);
    set(CURLOPT_UPLOAD_BUFFERSIZE,
        static_cast<long>(std::clamp<curl_off_t>(is_one_of_many ? 0 : body_size, 16 << 10, 256 << 10)));
    set(CURLOPT_READFUNCTION, on_send);
    set(CURLOPT_SEEKFUNCTION, on_seek);
    set(CURLOPT_HEADERFUNCTION, on_header);
    set(CURLOPT_WRITEFUNCTION, on_body);
    for (const CURLoption option : {CURLOPT_READDATA, CURLOPT_SEEKDATA, CURLOPT_HEADERDATA, CURLOPT_WRITEDATA})
      set(option, this);
    set(CURLOPT_ERRORBUFFER, error_text.data());
    set(CURLOPT_CONNECTTIMEOUT_MS, connect_limit_ms);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    if (request.direct) set(CURLOPT_PROXY, "");

    if (request.accepts_compression) set(CURLOPT_ACCEPT_ENCODING, "");
    if (!request.pinned.empty()) pins.reset(curl_slist_append(nullptr, request.pinned.c_str()));
    set(CURLOPT_RESOLVE, pins.get());
    if (request.always_by_proxy) set(CURLOPT_NOPROXY, "");

    // These keep curl away from the libraries that cmake/Curl.cmake leaves out.
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_SOCKS5_AUTH, CURLAUTH_BASIC);

    // Parsing the system's bundle takes longer than the rest of start-up; its hashed folder is read on demand.
    const std::string bundle = os::env("SSL_CERT_FILE").value_or("");
    set(CURLOPT_CAINFO, bundle.empty() ? nullptr : bundle.c_str());
    if (const auto folder = os::env("SSL_CERT_DIR")) set(CURLOPT_CAPATH, folder->c_str());
  }
};

}  // namespace

// Drives curl's multi interface from the event loop, and owns the transfers under way.
class HttpClient::Pool {
 public:
  Pool() {
    curl_is_starting = true;
    curl_global_init(CURL_GLOBAL_DEFAULT);
    curl_is_starting = false;
    multi_ = curl_multi_init();
    curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, on_timeout);
    curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
  }

  ~Pool() {
    while (!transfers_.empty()) remove(transfers_.begin()->first);
    curl_multi_cleanup(multi_);
  }

  void add(const std::shared_ptr<Transfer>& transfer) {
    transfers_[transfer->handle.get()] = transfer;
    curl_multi_add_handle(multi_, transfer->handle.get());
    act(CURL_SOCKET_TIMEOUT, 0);
  }

  bool is_crowded() const { return transfers_.size() >= 8; }

  void remove(CURL* handle) {
    curl_multi_remove_handle(multi_, handle);
    transfers_.erase(handle);
  }

 private:
  static int on_socket(CURL* /*handle*/, curl_socket_t socket, int what, Pool* self, void* /*socket_data*/) {
    if (what == CURL_POLL_REMOVE) {
      self->sockets_.erase(socket);
      return 0;
    }
    const auto action = [=](int wanted, int ready) -> std::function<void()> {
      if ((what & wanted) == 0) return nullptr;
      return [=] { self->act(socket, ready); };
    };
    FdWatch& watch = self->sockets_.try_emplace(socket, socket).first->second;
    watch.on_readable(action(CURL_POLL_IN, CURL_CSELECT_IN));
    watch.on_writable(action(CURL_POLL_OUT, CURL_CSELECT_OUT));
    return 0;
  }

  static int on_timeout(CURLM* /*multi*/, long delay_ms, Pool* self) {
    self->timer_.cancel();
    if (delay_ms >= 0) self->timer_.set(Millis(delay_ms), [self] { self->act(CURL_SOCKET_TIMEOUT, 0); });
    return 0;
  }

  void act(curl_socket_t socket, int ready) {
    int count = 0;
    curl_multi_socket_action(multi_, socket, ready, &count);
    while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
      Transfer& transfer = *transfers_.at(message->easy_handle);
      const CURLcode code = message->data.result;
      const char* reason = transfer.error_text[0] != '\0' ? transfer.error_text.data() : curl_easy_strerror(code);
      // Trying again mends neither a certificate nor an address.
      const bool lasting = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE ||
                           code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL;
      if (code == CURLE_OK && transfer.tcp) transfer.keep_socket();
      transfer.end(code == CURLE_OK ? Result<>() : fail(lasting ? "BAD_ENDPOINT" : "TRANSPORT", "{}", reason));
      remove(message->easy_handle);
    }
  }

  CURLM* multi_;
  std::unordered_map<CURL*, std::shared_ptr<Transfer>> transfers_;
  std::unordered_map<curl_socket_t, FdWatch> sockets_;
  Timer timer_;
};

std::string_view HttpResponse::header(std::string_view name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string_view() : found->second;
}

std::optional<Millis> HttpResponse::retry_after() const {
  const std::string value(header("retry-after"));
  double seconds = 0;
  if (std::from_chars(value.data(), value.data() + value.size(), seconds).ec != std::errc()) {
    const time_t date = curl_getdate(value.c_str(), nullptr);
    if (date < 0) return {};
    seconds = static_cast<double>(date) - static_cast<double>(os::now_ms()) / 1000;
  }
  return Millis(seconds > 0 ? static_cast<int64_t>(std::min(seconds, 1e9) * 1000) : 0);
}

HttpClient::HttpClient() = default;
HttpClient::~HttpClient() = default;

Task<os::Fd> HttpClient::connect(TcpRequest request, Stop stop) {
  if (!pool_) pool_ = std::make_unique<Pool>();
  const auto transfer = std::make_shared<Transfer>();
  transfer->request = {HttpMethod::get, fmt::format("http://{}:{}/", request.host, request.port)};
  transfer->tcp = std::move(request);
  transfer->configure();
  transfer->configure_tcp();
  pool_->add(transfer);
  const Result<> waited = co_await attempt(transfer->ended.until([&] { return transfer->outcome.has_value(); }, stop));
  pool_->remove(transfer->handle.get());
  co_await (waited ? transfer->outcome.value_or(aborted()) : waited);
  if (!transfer->connected) co_return fail("TRANSPORT", "the connection was lost");
  co_return std::move(transfer->connected);
}

Task<HttpResponse> HttpClient::send(HttpRequest request, BodyReader reader, Stop stop) {
  if (stop.stop_requested()) co_return aborted();
  if (!pool_) pool_ = std::make_unique<Pool>();
  const auto transfer = std::make_shared<Transfer>();
  transfer->request = std::move(request);
  transfer->reader = std::move(reader);
  transfer->configure(pool_->is_crowded());
  transfer->watch_idleness();
  pool_->add(transfer);

  Result<> outcome = co_await attempt(transfer->ended.until([&] { return transfer->outcome.has_value(); }, stop));
  if (outcome) outcome = transfer->outcome.value_or(aborted());
  CURL* const handle = transfer->handle.get();
  if (!outcome) {
    pool_->remove(handle);
    co_return Failed(std::move(outcome.error()));
  }
  transfer->timer.set(drain_limit, [this, handle] { pool_->remove(handle); });
  co_return transfer->response;
}

}  // namespace dsh
