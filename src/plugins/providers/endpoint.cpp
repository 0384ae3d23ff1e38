#include "plugins/providers/endpoint.h"

#include <algorithm>

#include "base/os/system.h"
#include "base/text.h"

namespace dsh::providers {
namespace {

constexpr size_t max_answer_bytes = 32 << 20;

std::string without_password(const std::string& url) {
  const size_t host = url.contains("//") ? url.find("//") + 2 : 0;
  const size_t at = url.rfind('@', url.find('/', host));
  return at == std::string::npos || at < host ? url : url.substr(0, host) + url.substr(at + 1);
}

bool is_loopback(const std::string& url) {
  const std::string plain = without_password(url);
  std::string_view rest = std::string_view(plain).substr(plain.find("//") + 2);
  const std::string_view host = rest.substr(0, rest.find_first_of(":/"));
  return rest.starts_with("[::1]") || host == "localhost" || host == "0.0.0.0" ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string_view::npos);
}

// OLLAMA_HOST is also where the server listens, so it is often just a host, a port, or both.
std::string with_scheme_and_port(std::string_view address, std::string_view usual) {
  const std::string_view host = address.substr(0, address.find('/'));
  const bool has_port = host.contains(':') && !host.ends_with(']');
  return fmt::format("http://{}{}{}{}", host.starts_with(':') ? "127.0.0.1" : "", host,
                     has_port ? "" : usual.substr(usual.rfind(':')), address.substr(host.size()));
}

}  // namespace

void settle_base_url(Route& route, std::string_view usual) {
  std::string& url = route.base_url;
  if (url.empty() && !route.base_url_env.empty()) url = os::env(route.base_url_env).value_or("");
  url = std::string(text::trim(url).empty() ? usual : text::trim(url));
  while (url.ends_with('/')) url.pop_back();
  route.hosted = !route.local && url == usual;
  if (route.local && !url.contains("://")) url = with_scheme_and_port(url, usual);
  if (route.api == Api::messages && route.base_path.empty()) route.base_path = "/v1";
  if (url.ends_with(route.base_path)) url.resize(url.size() - route.base_path.size());
}

Task<Endpoint> Endpoint::open(std::shared_ptr<const Route> route, Credentials& credentials, HttpClient& http,
                              std::string_view version) {
  if (route->base_url.empty())
    co_return fail("BAD_ENDPOINT", "the route {} needs a baseURL, under llm-pi-ai in settings.yaml", route->name);
  if (!route->base_url.starts_with("https://") && !route->base_url.starts_with("http://")) {
    co_return fail("BAD_ENDPOINT", "the base URL \"{}\" must start with https:// or http://",
                   without_password(route->base_url));
  }
  for (const auto& [name, value] : route->headers) {
    if (name.contains(':') || std::ranges::any_of(name + value, [](unsigned char letter) { return letter < ' '; }))
      co_return fail("BAD_ENDPOINT", "a header of the route {} has a line break, or a colon in its name", route->name);
  }
  Endpoint endpoint(route, http, version);
  if (route->api_key_env.empty()) co_return endpoint;
  Result<Credential> key = co_await attempt(credentials.resolve(route->api_key_env));
  if (!key) {
    const bool missing = key.error().code == "MISSING_CREDENTIAL";
    if (missing && route->local) co_return endpoint;
    co_return fail(key.error().code, "{}{}{}\nThe endpoint is {}", key.error().message, missing ? " " : "",
                   missing ? route->key_advice : "", without_password(endpoint.url("")));
  }
  if (!Credential::is_well_formed(key->secret)) {
    co_return fail("INVALID_CREDENTIAL", "{} from {} holds a space, line break or other character that no key has",
                   route->api_key_env, key->source);
  }
  endpoint.key_ = std::move(*key);
  co_return endpoint;
}

std::string Endpoint::description() const {
  return fmt::format("{}, with {}", without_password(url("")),
                     key_.secret.empty() ? "no key" : fmt::format("{} from {}", route_->api_key_env, key_.source));
}

Secrets Endpoint::secrets() const {
  Secrets secrets{key_.secret};
  // Of `Bearer abc`, a server quotes the last word.
  for (const auto& [name, value] : route_->headers) secrets.push_back(value.substr(value.rfind(' ') + 1));
  return secrets;
}

std::string Endpoint::url(std::string_view path) const {
  return fmt::format("{}{}", route_->base_url,
                     path.starts_with("//") ? std::string(path.substr(1)) : route_->base_path + std::string(path));
}

std::vector<std::string> Endpoint::headers(bool native) const {
  StringMap<std::string> all{{"content-type", "application/json"}, {"user-agent", fmt::format("dsh-cpp/{}", version_)}};
  const bool anthropic = route_->api == Api::messages || route_->catalog == Catalog::anthropic;
  if (anthropic) all["anthropic-version"] = "2023-06-01";
  if (!key_.secret.empty()) {
    if (native && route_->catalog == Catalog::gemini) {
      all["x-goog-api-key"] = key_.secret;
    } else if (anthropic && !route_->local) {
      all["x-api-key"] = key_.secret;
    } else {
      all["authorization"] = "Bearer " + key_.secret;
    }
  }
  for (const auto& [name, value] : route_->headers) all[text::lower_ascii(name)] = value;
  std::vector<std::string> lines;
  lines.reserve(all.size());
  for (const auto& [name, value] : all) lines.push_back(fmt::format("{}: {}", name, value));
  return lines;
}

Task<HttpResponse> Endpoint::send(std::string path, HttpRequest request, BodyReader reader, Stop stop) const {
  const std::string address = request.url = url(path);
  std::ranges::move(headers(path.starts_with("//")), std::back_inserter(request.headers));
  // A proxy's loopback is not the user's, and what is meant for a local model must stay on this machine.
  request.direct = route_->local && is_loopback(address);
  Result<HttpResponse> transfer = co_await attempt(http_->send(std::move(request), std::move(reader), std::move(stop)));
  if (!transfer) transfer.error().message = fmt::format("{}: {}", without_password(address), transfer.error().message);
  co_return co_await std::move(transfer);
}

Task<Json> Endpoint::ask(std::string path, Json body, Millis limit, Stop stop) const {
  const std::string sent = body.is_null() ? "" : to_json_text(body);
  std::string answer;
  const auto collect = [&](const HttpResponse& /*response*/, std::string_view bytes) -> Result<Reading> {
    if (answer.append(bytes).size() > max_answer_bytes) return fail("RESPONSE_TOO_LARGE", "the answer is too large");
    return Reading::more;
  };
  Canceller deadline(stop);
  deadline.cancel_after(limit);
  const Result<HttpResponse> response = co_await attempt(send(
      path, {.method = sent.empty() ? HttpMethod::get : HttpMethod::post, .body = {sent}}, collect, deadline.token()));
  if (!response && deadline.timed_out())
    co_return fail("TIMEOUT", "{} did not answer within {} ms", without_password(url(path)), limit.count());
  if (!response) co_return Failed(response.error());
  if (response->status != 200) co_return Failed(failure_from_body(response->status, answer, secrets()).error);
  Result<Json> parsed = parse_json(answer);
  if (!parsed) co_return fail("MALFORMED_RESPONSE", "{} did not answer in JSON", without_password(url(path)));
  co_return std::move(*parsed);
}

}  // namespace dsh::providers
