// Unix sockets in folders that others can write.
#pragma once

#include "base/os/process.h"

namespace dsh::os {

// A handle on the socket that is at `path` now, for connecting through /proc/self/fd whatever happens to the path.
// Fails unless it is `server` that listens there.
Result<Fd> pin_socket(const std::string& path, Pid server);

}  // namespace dsh::os
