// Claude Code's stream-JSON lines as JSON-RPC. A control request is a request whose method is its subtype, and any
// other line is a notification whose method is its type.
#pragma once

#include "base/rpc.h"

namespace dsh {

RpcOptions claude_stream();

}  // namespace dsh
