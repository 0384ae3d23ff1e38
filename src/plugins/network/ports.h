// The `sandboxPorts` service: single TCP ports that cross the sandbox's edge, on a person's word.
#pragma once

#include <list>

#include "plugins/network/proxy.h"

namespace dsh {

class SandboxPorts {
 public:
  static constexpr std::string_view key = "sandboxPorts";

  SandboxPorts(Context& ctx, SandboxProxy& proxy, AllowedHosts& hosts, Worlds& worlds);

  // Each lasts until `stop`, and returns the port to use, which is the same number if that is free.
  // Lets this machine reach a server in the sandbox.
  Result<int> expose(Policy policy, int port, Stop stop);
  // Lets the sandbox reach a server outside, on its own loopback.
  Task<int> forward(Policy policy, Destination destination, Stop stop);

 private:
  struct Forward {
    Policy policy;
    Destination destination;
    Stop stop;
    bool was_chosen = false;  // By a person, who has thereby answered any rule that asks.
  };

  Task<> on_world_started(const WorldStarted& started);
  Task<int> listen_in(World& world, Forward forward);
  Task<> leave(Forward forward, os::Fd connection, Stop stop);
  Task<> enter(Policy policy, int port, os::Fd connection, Stop stop);

  Context& ctx_;
  SandboxProxy& proxy_;
  AllowedHosts& hosts_;
  Worlds& worlds_;
  std::list<Forward> forwards_;  // To make again in a world that starts again.
  std::string last_refusal_;
};

}  // namespace dsh
