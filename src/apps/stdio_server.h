// What the front ends that speak JSON-RPC on the standard streams share.
#pragma once

#include "base/rpc.h"
#include "plugins/host/host.h"

namespace dsh {

// Runs `serve` on the one connection, and then closes every session. `usage` is for --help. Returns the exit code.
Task<int> serve_stdio(std::string usage, std::vector<std::string> args, SessionHost& host, RpcOptions options,
                      std::function<Task<>(RpcPeer&)> serve, Stop stop);

}  // namespace dsh
