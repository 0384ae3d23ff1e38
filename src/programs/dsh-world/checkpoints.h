// Answers plugins/checkpoints/protocol.h.
#pragma once

#include "base/rpc.h"

namespace dsh::world {

void serve_checkpoints(RpcPeer& peer);

}  // namespace dsh::world
