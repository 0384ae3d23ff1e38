// The `sandboxProxy` service: the only way out of a confined world. It runs in dsh, on a socket that listens inside.
#pragma once

#include "base/http.h"
#include "plugins/agent/agents.h"
#include "plugins/network/hosts.h"
#include "plugins/world/worlds.h"

namespace dsh {

class SandboxProxy {
 public:
  static constexpr std::string_view key = "sandboxProxy";

  SandboxProxy(Context& ctx, AllowedHosts& hosts);

  // What was refused to an owner's programs since the last call.
  std::vector<std::string> take_refusals(const std::string& owner);

  // Handles each connection to the listener, until `stop` fires or `world` ends.
  using Handler = std::function<Task<>(os::Fd connection, Stop stop)>;
  void serve(os::Fd listener, Handler handler, Stop stop, Stop world = {});
  // Joins a connection to a destination that has already been allowed.
  Task<> forward(Destination destination, os::Fd connection, Stop stop);

 private:
  struct Owner {
    std::string password;
    const ToolCall* call = nullptr;  // The latest, while it runs.
    std::vector<std::string> refusals;
  };

  Task<> on_world_started(const WorldStarted& started);
  std::vector<std::string> environment_for(int port, const std::string& owner);
  Task<> handle(SandboxMode mode, os::Fd connection, Stop stop);
  Task<> permit(std::string owner, SandboxMode mode, const os::Fd& connection, Destination destination,
                std::string private_address, Stop stop);
  Task<os::Fd> dial(std::string owner, SandboxMode mode, const os::Fd& connection, Destination destination, Stop stop);

  Context& ctx_;
  AllowedHosts& hosts_;
  HttpClient http_;
  StringMap<Owner> owners_;
  StringMap<std::string> owner_of_credential_;
};

}  // namespace dsh
