#include "plugins/host/rpc_viewer.h"

namespace dsh {
namespace {

constexpr size_t room_bytes = 8 << 20;
constexpr Millis last_requests_limit{30'000};

}  // namespace

bool RpcViewer::has_room() const { return !peer_.is_open() || peer_.unsent_bytes() < room_bytes; }

Task<> RpcViewer::until_room(Stop stop) {
  if (!has_room()) co_await peer_.drained(std::move(stop));
}

Task<> RpcViewer::serve(Stop stop) {
  const OnStop on_stop(stop, [this] { gone_.cancel(); });
  std::ignore = co_await attempt(peer_.until_closed(stop));
  peer_.end_input("dsh is shutting down");
  ended_.cancel();
  gone_.cancel_after(last_requests_limit);
  co_await peer_.join();
  co_await background_.join();
  co_await host_.leave(*this);
}

}  // namespace dsh
