// `process-plugin`: listeners in another process, in any language. If the process dies or hangs, its listeners stay
// and fail, so a policy that it holds denies.
#include "base/os/process.h"
#include "base/rpc.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/foreign/known_events.h"
#include "plugins/foreign/protocol.h"
#include "plugins/sandbox/environment.h"
#include "plugins/sandbox/sandbox.h"

namespace dsh {
namespace {

constexpr size_t max_queued_bytes = 4 << 20;

struct Config {
  std::string command;
  std::vector<std::string> args;
  SandboxMode mode = SandboxMode::read_only;
  int timeout_ms = 30'000;
  Json options;

  void describe(Fields& fields) {
    fields.required("command", command);
    fields.sparse("args", args);
    fields.optional("mode", mode, "The sandbox that the process runs in.");
    fields.optional("timeoutMs", timeout_ms, "For each answer, not counting the time spent in `next`.").at_least(1);
    fields.sparse("options", options, "Passed to the plugin as its config.");
  }
};

class PluginProcess {
 public:
  PluginProcess(Context& ctx, std::unique_ptr<os::Child> child, Millis limit)
      : ctx_(ctx), child_(std::move(child)), peer_(child_->take_stdout(), child_->take_stdin()), limit_(limit) {
    peer_.serve<foreign::Continue>(
        [this](foreign::Continue request, const std::string&) { return go_on(request.call); });
  }

  Task<> subscribe(Json options) {
    Canceller deadline(ctx_.stop());
    deadline.cancel_after(limit_);
    const auto reply =
        co_await attempt(peer_.call(foreign::Initialize{.config = std::move(options)}, deadline.token()));
    if (!reply) {
      co_await close();
      co_await explain(reply.error(), deadline);
    }
    for (const auto& [event, prepend] : reply->value.listeners) {
      co_await foreign::require_known_event(event);
      ctx_.on_foreign(
          event,
          {std::bind_front(&PluginProcess::notify, this, event), std::bind_front(&PluginProcess::call, this, event)},
          {prepend});
    }
  }

  Task<> close() {
    Canceller deadline;
    deadline.cancel_after(Millis(500));
    std::ignore = co_await attempt(peer_.drained(deadline.token()));
    peer_.close("the plugin was unloaded");
    co_await peer_.join();
    co_await child_->end(Millis(500));
  }

 private:
  struct OpenWaterfall {
    std::function<Task<Json>()> next;
    Canceller& deadline;
    bool in_next = false;
  };

  void notify(const std::string& event, ForeignCall call) {
    if (peer_.unsent_bytes() > max_queued_bytes) {
      ++dropped_;
    } else {
      peer_.notify(
          foreign::Event{event, std::string(call.scope), std::move(call.payload), 0, std::exchange(dropped_, 0)});
    }
  }

  Task<Json> call(std::string event, ForeignCall call) {
    Canceller deadline(call.stop);
    deadline.cancel_after(limit_);
    const int64_t id = ++last_call_;
    const OpenWaterfall& open = open_.try_emplace(id, std::move(call.next), deadline).first->second;
    foreign::Event params{std::move(event), std::string(call.scope), std::move(call.payload), open.next ? id : 0};
    auto reply = co_await attempt(peer_.call(std::move(params), deadline.token()));
    // The rest of the waterfall borrows from our caller, so it must end first.
    co_await next_ended_.until([&] { return !open.in_next; });
    open_.erase(id);
    if (!reply) co_return explain(reply.error(), deadline);
    co_return std::move(reply->value);
  }

  RpcPeer::Replied<foreign::Continue> go_on(int64_t id) {
    const auto found = open_.find(id);
    if (found == open_.end() || !found->second.next)
      co_return fail("INVALID_VALUE", "call {} is not waiting for next", id);
    OpenWaterfall& open = found->second;
    const auto next = std::exchange(open.next, nullptr);  // Once only: it may run a tool.
    open.in_next = true;
    open.deadline.clear_limit();
    Result<Json> answer = co_await attempt(next());
    open.deadline.cancel_after(limit_);
    open.in_next = false;
    next_ended_.notify();
    co_return {co_await std::move(answer), {}};
  }

  Failed explain(const Error& error, const Canceller& deadline) const {
    if (deadline.timed_out())
      return fail("PLUGIN_FAILED", "the plugin {} did not answer within {} ms", ctx_.label(), limit_.count());
    if (error.code == "ABORTED") return aborted();
    return fail("PLUGIN_FAILED", "the plugin {} failed: {} {}", ctx_.label(), error.message,
                peer_.is_open() ? "" : child_->stderr_tail());
  }

  Context& ctx_;
  std::unique_ptr<os::Child> child_;
  RpcPeer peer_;
  Millis limit_;
  int64_t last_call_ = 0;
  int64_t dropped_ = 0;
  std::map<int64_t, OpenWaterfall> open_;
  Condition next_ended_;
};

Task<> apply(Context& ctx, const Config& config, Sandbox& sandbox, Launch& launch) {
  std::vector<std::string> argv = config.args;
  argv.insert(argv.begin(), config.command);
  Confined command =
      co_await sandbox.confine({.mode = config.mode, .workspace = launch.cwd, .host_network = true}, std::move(argv));
  auto child = co_await os::Child::start({std::move(command.argv), scrubbed_environment(ctx), launch.cwd});
  auto& process = ctx.own<PluginProcess>(ctx, std::move(child), Millis(config.timeout_ms));
  ctx.defer_async([&process] { return process.close(); });
  co_await process.subscribe(config.options);
}

}  // namespace

Plugin process_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
