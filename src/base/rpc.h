// JSON-RPC 2.0 between two peers, one message a line. A message whose `attached` member is N is followed by N raw
// bytes, so file contents and command output need no escaping. What the other side sends is untrusted.
#pragma once

#include <unordered_map>

#include "base/async.h"
#include "base/describe.h"
#include "base/os/fd.h"

namespace dsh {

// Parameters or a result, with the bytes attached.
template <class T>
struct WithBytes {
  T value;
  std::string bytes;
};

struct RpcOptions {
  // A helper of ours that breaks the protocol is cut off. A client is told of each bad message and may go on, has no
  // attachments, and is not read from while it leaves too much unread. After its input ends, it can still be answered.
  bool is_client = false;
  size_t max_message_bytes = 128 << 20;
  // The numeric code of a handler's error, where it is not the usual one.
  std::function<std::optional<int>(const Error&)> wire_code;
  // Told the id of a request of ours that is no longer waited for.
  std::function<void(int64_t id)> on_abandoned;
  // For a peer whose lines are requests, replies and notifications in another shape: each rewrites one message.
  std::function<Json(Json)> to_json_rpc;
  std::function<Json(const Json&)> from_json_rpc;
};

// A method is a described struct of parameters with `static constexpr std::string_view method`, and, unless it is
// a notification, `using Reply = ...`.
class RpcPeer {
 public:
  RpcPeer(os::Fd input, os::Fd output, RpcOptions options = {});

  template <class Method>
  using Replied = Task<WithBytes<typename Method::Reply>>;

  template <class Method>
  void serve(std::function<Replied<Method>(Method, std::string bytes)> handler) {
    requests_[std::string(Method::method)] = [handler = std::move(handler)](Json params, std::string bytes) {
      return answer<Method>(handler, std::move(params), std::move(bytes));
    };
  }

  // Gets the requests that nothing else serves, and returns a result's JSON text.
  using AnyHandler = std::function<Task<std::string>(std::string method, Json params)>;
  void serve_others(AnyHandler handler) { others_ = std::move(handler); }

  template <class Method>
  void listen(std::function<void(const Method&, std::string_view bytes)> handler) {
    notifications_[std::string(Method::method)] = [handler = std::move(handler)](const Json& params,
                                                                                 std::string_view bytes) {
      if (const Result<Method> parsed = from_json<Method>(params)) handler(*parsed, bytes);
    };
  }

  // Gets the notifications that nothing else listens to.
  using AnyListener = std::function<void(std::string_view method, const Json& params)>;
  void listen_to_others(AnyListener listener) { other_notifications_ = std::move(listener); }

  // Fails with the other side's error, ABORTED, or CHANNEL_CLOSED.
  template <class Method>
  Replied<Method> call(Method params, Stop stop = {}, std::string bytes = {}) {
    WithBytes<Json> reply = co_await request(Method::method, to_json_text(params), std::move(bytes), std::move(stop));
    co_return {co_await from_json<typename Method::Reply>(reply.value), std::move(reply.bytes)};
  }

  template <class Method>
  void notify(const Method& params, std::string_view bytes = {}) {
    notify(Method::method, to_json_text(params), bytes);
  }

  // The same two for methods that are not described. `params` is JSON text.
  Task<WithBytes<Json>> request(std::string_view method, std::string params, std::string bytes, Stop stop);
  void notify(std::string_view method, std::string_view params, std::string_view bytes);

  // Senders that can produce without bound watch this, and wait or drop.
  size_t unsent_bytes() const { return outgoing_.size() - sent_; }
  Task<> drained(Stop stop = {});

  // The id of the request whose handler is starting. It holds until the handler first suspends.
  const Json& current_request() const { return current_request_; }

  bool is_open() const { return !closed_; }
  // Why nothing more will be read, once that is so.
  const std::optional<std::string>& end_reason() const { return end_reason_; }
  size_t max_message_bytes() const { return options_.max_message_bytes; }
  // Reads nothing more, and fails our open requests. Those already received can still be answered.
  void end_input(const std::string& reason);
  void close(const std::string& reason);
  // Until it is closed, or its input has ended.
  Task<> until_closed(Stop stop = {});
  // Awaits the handlers still running. Required before destruction, after `close`.
  Task<> join() { return handlers_.join(); }

 private:
  using Outcome = Result<WithBytes<Json>>;
  using RequestHandler = std::function<Task<WithBytes<std::string>>(Json, std::string)>;
  struct Pending {
    std::optional<Outcome> outcome;
    Condition settled;
  };

  template <class Method>
  static Task<WithBytes<std::string>> answer(auto handler, Json params, std::string bytes) {
    auto reply = co_await handler(co_await from_json<Method>(params), std::move(bytes));
    co_return {to_json_text(reply.value), std::move(reply.bytes)};
  }

  Task<> respond(Json id, std::string method, Json params, std::string bytes);
  void send_error(const Json& id, const Error& error);
  void send(std::string_view opening, std::string_view payload, std::string_view bytes);
  void write_some();
  void read_some();
  void refuse(const Json& id, const Error& error);
  void accept_messages();
  void dispatch(Json message, std::string_view bytes);
  void settle(Json reply, std::string_view bytes);

  RpcOptions options_;
  os::Fd input_;
  os::Fd output_;
  std::optional<FdWatch> input_watch_;
  std::optional<FdWatch> output_watch_;
  std::string incoming_;
  size_t scanned_ = 0;          // So much of `incoming_` is known to hold no newline.
  bool skipping_line_ = false;  // It is too long, and was refused.
  bool input_paused_ = false;
  std::optional<Json> awaiting_bytes_;  // A message whose attachment has not all arrived.
  std::string outgoing_;
  size_t sent_ = 0;
  std::optional<std::string> end_reason_;  // Why nothing more will be read.
  bool closed_ = false;
  Condition changed_;
  int64_t last_id_ = 0;
  Json current_request_;
  std::unordered_map<int64_t, Pending> pending_;
  StringMap<RequestHandler> requests_;
  AnyHandler others_;
  StringMap<std::function<void(const Json&, std::string_view)>> notifications_;
  AnyListener other_notifications_;
  TaskScope handlers_;
};

}  // namespace dsh
