// One request to a helper program that is started for it alone, so that bad input can crash or stall only that.
#pragma once

#include "base/os/process.h"
#include "base/rpc.h"

namespace dsh {

// Fails as the helper does, or with HELPER_TIMEOUT or HELPER_LOST.
template <class Method>
RpcPeer::Replied<Method> call_helper(std::vector<std::string> argv, Method params, std::string bytes, Millis limit,
                                     Stop stop) {
  const auto child = co_await os::Child::start({.argv = std::move(argv)});
  RpcPeer peer(child->take_stdout(), child->take_stdin());
  Canceller deadline(stop);
  deadline.cancel_after(limit);
  auto reply = co_await attempt(peer.call(std::move(params), deadline.token(), std::move(bytes)));
  peer.close("its work is done");
  co_await peer.join();
  co_await child->end(Millis(0));
  if (!reply && deadline.timed_out()) co_return fail("HELPER_TIMEOUT", "it takes more than {} ms", limit.count());
  if (!reply && reply.error().code == "CHANNEL_CLOSED")
    co_return fail("HELPER_LOST", "the helper ended without an answer. {}", child->stderr_tail());
  co_return co_await std::move(reply);
}

}  // namespace dsh
