// Answers plugins/checkpoints/protocol.h.
#pragma once

#include "programs/dsh-world/auditor.h"

namespace dsh::world {

void serve_checkpoints(RpcPeer& peer, Auditor& auditor);

}  // namespace dsh::world
