#include "apps/stdio_server.h"

#include "apps/sandbox_options.h"
#include "base/os/supervisor.h"

namespace dsh {
namespace {

constexpr size_t max_frame_bytes = 64 << 20;
constexpr Millis last_output_limit{30'000};

}  // namespace

Task<int> serve_stdio(std::string usage, std::vector<std::string> args, SessionHost& host, RpcOptions options,
                      std::function<Task<>(RpcPeer&)> serve, Stop stop) {
  CommandLine line(std::move(usage));
  SandboxOptions sandbox;
  sandbox.declare(line);
  const auto words = co_await line.parse(std::move(args));
  if (!words) co_return 0;
  if (!words->empty()) co_return fail("USAGE", "this profile takes no arguments; it reads JSON-RPC on standard input");
  co_await sandbox.apply(host.context());

  options.is_client = true;
  options.max_message_bytes = max_frame_bytes;
  os::Pipe streams = os::take_standard_streams();
  RpcPeer peer(std::move(streams.read), std::move(streams.write), std::move(options));
  const Result<> served = co_await attempt(serve(peer));
  co_await host.close_all();
  Canceller patience(stop);
  patience.cancel_after(last_output_limit);
  std::ignore = co_await attempt(peer.drained(patience.token()));
  peer.close("dsh is shutting down");
  co_await peer.join();
  co_await served;
  co_return 0;
}

}  // namespace dsh
