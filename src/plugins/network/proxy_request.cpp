#include "plugins/network/proxy_request.h"

#include "base/text.h"
#include "base/url.h"

namespace dsh {

Result<ProxyRequest> ProxyRequest::parse(std::string_view bytes) {
  std::string_view first = text::take_line(bytes);
  const std::string_view method = text::take_until(first, ' ');
  const std::string_view target = text::take_until(first, ' ');
  ProxyRequest request{.is_tunnel = method == "CONNECT"};
  if (!request.is_tunnel && !target.starts_with("http://")) return fail("INVALID_URL", "this is an HTTP proxy");
  const Url url = DSH_TRY(Url::parse(fmt::format("{}{}", request.is_tunnel ? "http://" : "", target)));
  // The host is shown to a person, and can become a rule.
  const Result<Destination> destination = Destination::parse_rule(url.host + ':' + url.port);
  if (!destination || url.host.contains('*') || url.host.size() > UINT8_MAX)
    return fail("INVALID_URL", "that is not the name of a host");
  request.destination = *destination;

  const size_t path = std::min(url.text.find('/', std::string_view("http://").size()), url.text.size());
  // One request for each connection, since the next might be for another host.
  std::string head = fmt::format("{} {} {}\r\nHost: {}\r\nConnection: close\r\n", method, url.text.substr(path), first,
                                 request.destination.port == 80 ? url.host : request.destination.text());
  for (std::string_view line = text::take_line(bytes); !line.empty(); line = text::take_line(bytes)) {
    std::string_view value = line;
    const std::string name = text::lower_ascii(text::take_until(value, ':'));
    if (name == "proxy-authorization") request.credential = value.substr(value.rfind(' ') + 1);
    if (!name.starts_with("proxy-") && name != "host" && name != "connection" && name != "keep-alive")
      head.append(line).append("\r\n");
  }
  request.for_server = (request.is_tunnel ? "" : head + "\r\n") + std::string(bytes);
  return request;
}

std::string proxy_response(int status, std::string_view text) {
  return fmt::format(
      "HTTP/1.1 {} Refused by the sandbox\r\n{}Content-Type: text/plain; charset=utf-8\r\nContent-Length: {}\r\n"
      "Connection: close\r\n\r\n{}\n",
      status, status == 407 ? "Proxy-Authenticate: Basic realm=\"dsh\"\r\n" : "", text.size() + 1, text);
}

}  // namespace dsh
