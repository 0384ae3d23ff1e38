// The `http` fetch provider: a plain GET, to public addresses only.
#include "base/http.h"
#include "base/os/network.h"
#include "base/text.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/web/page_text.h"

namespace dsh {
namespace {

using Clock = std::chrono::steady_clock;

// A look-up cannot be cancelled, and must leave threads for the log's syncs.
constexpr size_t max_lookups = 2;

struct Config {
  int max_url_length = 2048;
  int max_response_bytes = 5'000'000;
  int max_redirects = 5;
  std::string user_agent;
  std::vector<std::string> private_hosts;
  bool trusts_proxy = false;

  void describe(Fields& fields) {
    fields.optional("maxUrlLength", max_url_length, "In bytes.").at_least(1);
    fields.optional("maxResponseBytes", max_response_bytes, "After decompression.").between(1, 100'000'000);
    fields.optional("maxRedirects", max_redirects, "The most that one fetch follows.").at_least(0);
    fields.sparse("userAgent", user_agent, "Defaults to dsh-cpp and its version.");
    fields.sparse("privateHosts", private_hosts, "Hosts that may have private addresses. `*` is a wildcard.");
    fields.optional("trustProxy", trusts_proxy, "Leave it to the proxy to judge a name that does not resolve here.");
  }
};

bool is_redirect(const HttpResponse& response) {
  return response.status / 100 == 3 && !response.header("location").empty();
}

class HttpFetcher {
 public:
  HttpFetcher(Context& ctx, const Config& config, const Launch& launch) : ctx_(ctx), config_(config), launch_(launch) {}

  Task<Page> fetch(FetchRequest request) {
    Url url = co_await parse(request.url, nullptr);
    Millis left = request.time_limit;
    for (int redirects = 0; redirects <= config_.max_redirects; ++redirects) {
      co_await request.permit(url);
      const auto started = Clock::now();
      Canceller limit(request.stop);
      limit.cancel_after(left);
      std::string body;
      const Result<HttpResponse> response = co_await attempt(get(url, body, limit.token()));
      if (!response && limit.timed_out())
        co_return fail("WEB_FETCH_TIMEOUT", "{} was not fetched within {} ms", url.text, request.time_limit.count());
      if (!response && request.stop.stop_requested()) co_return fail("WEB_ABORTED", "the fetch was cancelled");
      if (!response) {
        const Error& error = response.error();
        co_return fail(error.code.starts_with("WEB_") ? error.code : "WEB_PROVIDER_ERROR", "{} was not fetched: {}",
                       url.text, error.message);
      }
      if (!is_redirect(*response))
        co_return {url.text, response->status, co_await decode_page(response->header("content-type"), body)};
      url = co_await parse(std::string(response->header("location")), &url);
      left -= std::chrono::floor<Millis>(Clock::now() - started);
    }
    co_return fail("WEB_REDIRECT_BLOCKED", "there were more than {} redirects, the last to {}", config_.max_redirects,
                   url.text);
  }

 private:
  Result<Url> parse(const std::string& text, const Url* base) const {
    Result<Url> url = std::cmp_greater(text.size(), config_.max_url_length)
                          ? fail("INVALID_URL", "it is longer than {} bytes", config_.max_url_length)
                          : Url::parse(text, base);
    if (url) return url;
    return fail(base ? "WEB_REDIRECT_BLOCKED" : "WEB_INVALID_URL", "{} {} cannot be fetched: {}",
                base ? "the redirect to" : "the URL", text::one_line(text, 200), url.error().message);
  }

  Task<std::vector<std::string>> resolve(std::string host, Stop stop) {
    co_await looked_up_.until([this] { return lookups_ < max_lookups; }, stop);
    const auto addresses = std::make_shared<std::optional<Result<std::vector<std::string>>>>();
    ++lookups_;
    ctx_.spawn([this, host = std::move(host), addresses] -> Task<> {
      Result<std::vector<std::string>> found;
      co_await blocking([&] -> Result<> {
        found = os::resolve_host(host);
        return {};
      });
      *addresses = std::move(found);
      --lookups_;
      looked_up_.notify();
    });
    co_await looked_up_.until([&] { return addresses->has_value(); }, stop);
    co_return co_await **addresses;
  }

  // Checks the host's addresses, and ties the request to those, so that a second answer from DNS cannot differ.
  Task<> aim(HttpRequest& request, const Url& url, Stop stop) {
    const bool is_ipv6 = url.host.starts_with('[');
    auto addresses = co_await attempt(resolve(is_ipv6 ? url.host.substr(1, url.host.size() - 2) : url.host, stop));
    if (!addresses) {
      request.always_by_proxy = config_.trusts_proxy && url.has_proxy();
      if (request.always_by_proxy) co_return;
      co_await fail(
          "WEB_PROVIDER_ERROR", "{} has no address: {}{}", url.host, addresses.error().message,
          url.has_proxy() ? ". If only the proxy knows names, the user can set trustProxy in row web-fetch-http" : "");
    }
    const auto names_host = [&](const std::string& rule) {
      return Destination{text::lower_ascii(rule)}.covers({url.host});
    };
    for (std::string& address : *addresses) {
      if (!os::is_public_address(address) && !std::ranges::any_of(config_.private_hosts, names_host)) {
        co_await fail("WEB_BLOCKED_URL",
                      "{} is not a public address. The user can list the host under privateHosts in row web-fetch-http",
                      address);
      }
      if (address.contains(':')) address = fmt::format("[{}]", address);
    }
    if (!is_ipv6) request.pinned = fmt::format("{}:{}:{}", url.host, url.port, text::join(*addresses, ","));
  }

  Task<HttpResponse> get(const Url& url, std::string& body, Stop stop) {
    HttpRequest request{
        .method = HttpMethod::get,
        .url = url.text,
        .headers = {"User-Agent: " +
                        (config_.user_agent.empty() ? fmt::format("dsh-cpp/{}", launch_.version) : config_.user_agent),
                    "Accept: text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.5"},
        .accepts_compression = true};
    co_await aim(request, url, stop);
    const auto collect = [&](const HttpResponse& response, std::string_view bytes) -> Result<Reading> {
      if (is_redirect(response)) return Reading::done;
      if (body.empty()) DSH_TRY(require_text_type(response.header("content-type")));
      if (std::cmp_greater(body.size() + bytes.size(), config_.max_response_bytes))
        return fail("WEB_FETCH_TOO_LARGE", "it is larger than {} bytes", config_.max_response_bytes);
      body += bytes;
      return Reading::more;
    };
    co_return co_await http_.send(std::move(request), collect, stop);
  }

  Context& ctx_;
  const Config& config_;
  const Launch& launch_;
  HttpClient http_;  // Its own, so that every connection that it reuses has passed the check.
  size_t lookups_ = 0;
  Condition looked_up_;
};

Result<> apply(Context& ctx, const Config& config, Web& web, Launch& launch) {
  DSH_TRY(web.add_fetch(ctx, "http", std::bind_front(&HttpFetcher::fetch, &ctx.own<HttpFetcher>(ctx, config, launch))));
  return {};
}

}  // namespace

Plugin web_fetch_http_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
