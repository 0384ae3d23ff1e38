// Answers the process methods.
#pragma once

#include "base/os/supervisor.h"
#include "base/rpc.h"
#include "plugins/world/protocol.h"

namespace dsh::world {

class Commands {
 public:
  Commands(RpcPeer& peer, os::Supervisor& supervisor);

  // Await it after the peer has closed and the supervisor has ended all processes.
  Task<> join() { return background_.join(); }

 private:
  struct Command {
    std::string owner;
    std::unique_ptr<os::Supervised> process;
    Timer start_reading;
    std::array<std::optional<FdWatch>, 2> watches;  // By OutputStream; empty once that pipe has ended.
    bool channel = false;
    std::string unsent;  // For the channel.
    bool terminated = false;
    bool answered = false;  // Later output is read and dropped, so that survivors neither block nor die of it.
  };

  RpcPeer::Replied<Run> run(Run request, std::string opening);
  RpcPeer::Replied<Release> release(Release request);
  size_t forward(int64_t id, OutputStream stream);
  void forward_buffered(int64_t id, OutputStream stream);
  static void write_unsent(Command& command);
  void set_reading(int64_t id, Command& command);
  void apply_backpressure();
  Task<> forget_when_gone(int64_t id);

  RpcPeer& peer_;
  os::Supervisor& supervisor_;
  std::map<int64_t, Command> commands_;
  bool paused_ = false;
  Condition forgotten_;
  TaskScope background_;
};

}  // namespace dsh::world
