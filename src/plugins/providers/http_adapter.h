// The one adapter for every route over HTTP. It owns keys, timers, limits and what is learned from refusals, and leaves
// the wording of requests and replies to the route's protocol.
#pragma once

#include "kernel/context.h"
#include "kernel/launch.h"
#include "plugins/credentials/credentials.h"
#include "plugins/llm/llm.h"
#include "plugins/providers/profile.h"

namespace dsh::providers {

// Gives the same pointer until the route changes.
using RouteSource = std::function<std::shared_ptr<const Route>()>;

// The plugin must declare that it finds `attachments`.
Result<> add_route(Context& ctx, Llm& llm, Credentials& credentials, const Launch& launch, std::string name,
                   RouteSource route);

}  // namespace dsh::providers
