// Answers the fs methods. It checks no path against a policy: the kernel does that.
#pragma once

#include "base/rpc.h"

namespace dsh::world {

void serve_files(RpcPeer& peer);

}  // namespace dsh::world
