// The `api` service: the methods that programs and front ends call, over any connection. A method is a described
// struct of parameters with a `method`, a `doc` and a `Reply`; the reference and the clients' types come from those.
#pragma once

#include "kernel/registry.h"
#include "plugins/api/client.h"

namespace dsh {

struct MethodShape {
  std::string_view doc;
  JsonObject (*params)() = nullptr;
  JsonObject (*result)() = nullptr;  // Null for a notification.

  template <class Method>
  static MethodShape of() {
    MethodShape shape{Method::doc, &CodecFor<Method>::schema};
    if constexpr (requires { typename Method::Reply; }) shape.result = &CodecFor<typename Method::Reply>::schema;
    return shape;
  }
};

struct MethodTraits {
  bool bulky = false;  // Its result can be large, so it waits until the client has room.
  // A misspelt option must not pass in silence, except where later upstream clients may send more than we know.
  UnknownKeys unknown_keys = UnknownKeys::refuse;
};

class Api {
 public:
  static constexpr std::string_view key = "api";
  static constexpr int protocol_version = 1;

  struct Entry {
    MethodShape shape;
    bool bulky = false;
    std::function<Task<std::string>(Json params, ApiClient& client)> run;
  };

  Api(Context& ctx, SessionHost& host) : ctx_(ctx), host_(host) {}

  // Handlers start in the order of their requests, and run concurrently.
  template <class Method>
  Result<Effect> add(Context& ctx, std::function<Task<typename Method::Reply>(Method, ApiClient&)> handler,
                     MethodTraits traits = {}) {
    const auto run = [handler = std::move(handler), traits](Json params, ApiClient& client) -> Task<std::string> {
      Method parsed = co_await from_json<Method>(std::exchange(params, nullptr), traits.unknown_keys);
      co_return to_json_text(co_await handler(std::move(parsed), client));
    };
    return methods_.add(ctx, std::string(Method::method), {MethodShape::of<Method>(), traits.bulky, run});
  }
  StringMap<Registry<Entry>::Found> methods() const { return methods_.visible(ctx_.scope()); }

  // Until the connection ends. The sessions that it opened stay open.
  Task<> serve(RpcPeer& peer, Stop stop);

 private:
  Task<std::string> dispatch(ApiClient& client, std::string method, Json params) const;

  Context& ctx_;
  SessionHost& host_;
  Registry<Entry> methods_{"method"};
};

}  // namespace dsh
