// The `authorization` service: the ways in which a person can obtain a credential. Whoever starts one does the talking.
#pragma once

#include "kernel/registry.h"

namespace dsh {

struct SignIn {
  std::string credential;  // The name to store it under.
  std::function<void(std::string_view message)> tell;
  std::function<Task<std::string>(std::string question)> ask_secret;
  Stop stop;
};

struct AuthorizationFlow {
  std::string description;
  // Ends once the credential is stored.
  std::function<Task<>(SignIn& sign_in)> run;
};

class Authorization {
 public:
  static constexpr std::string_view key = "authorization";
  static constexpr const char* api_key_method = "api-key";

  Result<Effect> add(Context& ctx, std::string method, AuthorizationFlow flow) {
    return flows_.add(ctx, std::move(method), std::move(flow));
  }
  // Fails as the flow does, or with UNKNOWN_METHOD.
  Task<> run(const Scope& scope, std::string method, SignIn sign_in) const;

 private:
  Registry<AuthorizationFlow> flows_{"sign-in method"};
};

}  // namespace dsh
