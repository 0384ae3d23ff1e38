// A route's server, with the key for it.
#pragma once

#include "base/http.h"
#include "plugins/credentials/credentials.h"
#include "plugins/providers/errors.h"
#include "plugins/providers/profile.h"

namespace dsh::providers {

class Endpoint {
 public:
  // Fails with BAD_ENDPOINT, MISSING_CREDENTIAL or INVALID_CREDENTIAL. Sends nothing.
  static Task<Endpoint> open(std::shared_ptr<const Route> route, Credentials& credentials, HttpClient& http,
                             std::string_view version);

  const Route& route() const { return *route_; }
  // The address and the key's source, for people.
  std::string description() const;
  Secrets secrets() const;

  // `path` starts from the base URL, or with `//` from that URL without the route's base path.
  std::string url(std::string_view path) const;
  // Fails as the client does, naming the URL.
  Task<HttpResponse> send(std::string path, HttpRequest request, BodyReader reader, Stop stop) const;
  // A GET, or with a body a POST. Fails as a model request would.
  Task<Json> ask(std::string path, Json body, Millis limit, Stop stop) const;

 private:
  Endpoint(std::shared_ptr<const Route> route, HttpClient& http, std::string_view version)
      : route_(std::move(route)), http_(&http), version_(version) {}
  std::vector<std::string> headers(bool native) const;

  std::shared_ptr<const Route> route_;
  HttpClient* http_;
  std::string_view version_;
  Credential key_;
};

// Sets the route's base URL to the one that is in force, and notes whether that is `usual`.
void settle_base_url(Route& route, std::string_view usual);

}  // namespace dsh::providers
