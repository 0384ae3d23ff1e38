// Answers the terminal methods.
#pragma once

#include "base/os/supervisor.h"
#include "base/rpc.h"
#include "plugins/world/terminal_protocol.h"

namespace dsh::world {

class Terminals {
 public:
  Terminals(RpcPeer& peer, os::Supervisor& supervisor);

  // Await it after the peer has closed and the supervisor has ended all processes.
  Task<> join() { return watchers_.join(); }

 private:
  class Terminal;

  RpcPeer::Replied<OpenTerminal> open(OpenTerminal request);
  Result<std::shared_ptr<Terminal>> find(int64_t id) const;

  os::Supervisor& supervisor_;
  std::map<int64_t, std::shared_ptr<Terminal>> terminals_;
  TaskScope watchers_;
};

}  // namespace dsh::world
