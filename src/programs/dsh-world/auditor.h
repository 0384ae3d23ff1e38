// Decides when to look for planted hooks and config, and who is to blame for a change: the sandbox from the start of a
// command or a write until the next audit finds nothing running, and otherwise the user.
#pragma once

#include "base/os/supervisor.h"
#include "base/rpc.h"
#include "programs/dsh-world/obeyed_files.h"

namespace dsh::world {

class Auditor {
 public:
  Auditor(RpcPeer& peer, os::Supervisor& supervisor);

  // Fails with READ_ONLY for a path that an audit would only put back.
  Result<> before_writing(const std::string& path);
  // The last audit, once all commands have ended.
  void finish();

 private:
  using Clock = std::chrono::steady_clock;

  void before_change();
  void audit();
  void discover(Author author);
  bool can_afford(int searches);

  RpcPeer& peer_;
  os::Supervisor& supervisor_;
  std::optional<Guarded> guarded_;
  std::optional<ObeyedFiles> files_;  // Made before the first change.
  bool unreviewed_ = false;
  bool unsearched_ = false;
  // Searching a large tree may take a twentieth of the time.
  Clock::duration search_cost_{};
  Clock::time_point paid_until_;
  Timer later_;
};

}  // namespace dsh::world
