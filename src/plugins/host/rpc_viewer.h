// A viewer at the other end of a JSON-RPC connection.
#pragma once

#include "base/rpc.h"
#include "plugins/host/host.h"

namespace dsh {

class RpcViewer : public Viewer {
 public:
  RpcViewer(SessionHost& host, RpcPeer& peer) : host_(host), peer_(peer) {}

  SessionHost& host() const { return host_; }
  RpcPeer& peer() const { return peer_; }
  // For waits on an agent: fires when the client's input ends.
  Stop stop() const { return ended_.token(); }
  // For brief work, which a client that has sent its last request still wants done.
  Stop last_stop() const { return gone_.token(); }
  // Work beside the requests. It must end soon after `stop`, and its failure is dropped.
  void spawn(std::move_only_function<Task<>()> work) { background_.spawn(std::move(work)); }

  // Returns when the connection has ended, its requests have been answered, and the viewer has left the host.
  Task<> serve(Stop stop);

  bool has_room() const override;
  Task<> until_room(Stop stop) override;

 private:
  SessionHost& host_;
  RpcPeer& peer_;
  Canceller ended_;
  Canceller gone_;
  TaskScope background_{[](const Error& /*error*/) {}};
};

}  // namespace dsh
