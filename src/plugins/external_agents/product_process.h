// Another product's process, and the JSON-RPC channel on its standard streams. It runs outside our sandbox, under a
// keeper that ends it and all its descendants when it exits, when it is ended, or when dsh dies.
#pragma once

#include "base/os/process.h"
#include "base/rpc.h"

namespace dsh {

class Context;

// The keys that the rows of all these providers have.
struct ProductConfig {
  std::string provider_name;
  std::string command;
  std::vector<std::string> args;
  StringMap<std::string> env;
  std::vector<std::string> pass_env;

  void describe(Fields& fields) {
    fields.optional("providerName", provider_name, "The `provider` of its `tool-subagent` row.");
    fields.optional("command", command, "The program.");
    fields.sparse("args", args);
    fields.sparse("env", env, "On top of the scrubbed environment.");
    fields.optional("passEnv", pass_env, "Variables that it gets although they look like secrets.");
  }
};

class ProductProcess {
 public:
  // `arguments` come before those of the config. Await `end` before destroying the result.
  static Result<std::unique_ptr<ProductProcess>> start(const Context& ctx, const ProductConfig& config,
                                                       const std::vector<std::string>& arguments, std::string cwd,
                                                       RpcOptions options);

  RpcPeer& peer() { return peer_; }

  struct Ending {
    std::optional<Error> not_started;
    std::optional<os::ExitStatus> status;  // Only if it ended without being made to.
    std::string last_errors;               // The end of its standard error.
  };
  // Closes its input, and gives it `patience` to exit. The peer's handlers must be ending too.
  Task<Ending> end(Millis patience);

 private:
  ProductProcess(std::unique_ptr<os::Child> keeper, os::Fd control, RpcOptions options);

  std::unique_ptr<os::Child> keeper_;
  os::Fd control_;
  RpcPeer peer_;
};

}  // namespace dsh
