// Answers the fs methods. It checks no path against a policy: the kernel does that.
#pragma once

#include "programs/dsh-world/auditor.h"

namespace dsh::world {

void serve_files(RpcPeer& peer, Auditor& auditor);

}  // namespace dsh::world
