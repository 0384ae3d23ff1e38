#include "base/rpc.h"

#include "base/text.h"

namespace dsh {
namespace {

constexpr int method_not_found = -32601;
constexpr int invalid_params = -32602;
constexpr int server_error = -32000;
constexpr size_t max_concurrent_requests = 100'000;
constexpr size_t kept_buffer_bytes = 1 << 20;

int wire_code(const Error& error) {
  if (error.code == "UNKNOWN_METHOD") return method_not_found;
  return error.code == "INVALID_VALUE" ? invalid_params : server_error;
}

void trim_capacity(std::string& buffer) {
  if (buffer.empty() && buffer.capacity() > kept_buffer_bytes) buffer.shrink_to_fit();
}

}  // namespace

RpcPeer::RpcPeer(os::Fd input, os::Fd output) : input_(std::move(input)), output_(std::move(output)) {
  input_.set_nonblocking();
  output_.set_nonblocking();
  input_watch_.emplace(input_.get()).on_readable([this] { read_some(); });
  output_watch_.emplace(output_.get());
}

void RpcPeer::close(std::string reason) {
  if (close_reason_) return;
  input_watch_.reset();
  output_watch_.reset();
  input_.reset();
  output_.reset();
  for (auto& [id, pending] : pending_) {
    if (!pending.outcome) pending.outcome = fail("CHANNEL_CLOSED", "{}", reason);
    pending.settled.notify();
  }
  close_reason_ = std::move(reason);
  changed_.notify();
}

Task<> RpcPeer::until_closed(Stop stop) {
  return changed_.until([this] { return !is_open(); }, std::move(stop));
}

Task<> RpcPeer::drained(Stop stop) {
  return changed_.until([this] { return !is_open() || unsent_bytes() == 0; }, std::move(stop));
}

Task<WithBytes<Json>> RpcPeer::request(std::string_view method, std::string params, std::string bytes, Stop stop) {
  if (close_reason_) co_return fail("CHANNEL_CLOSED", "{}", *close_reason_);
  if (stop.stop_requested()) co_return aborted();
  const int64_t id = ++last_id_;
  Pending& pending = pending_[id];
  const Finally forget([&] { pending_.erase(id); });
  send(fmt::format(R"("id":{},"method":"{}","params":)", id, method), params, bytes);
  co_await pending.settled.until([&] { return pending.outcome.has_value(); }, std::move(stop));
  co_return co_await std::move(pending.outcome).value_or(aborted());
}

Task<> RpcPeer::respond(Json id, std::string method, Json params, std::string bytes) {
  Result<WithBytes<std::string>> reply = fail("UNKNOWN_METHOD", "there is no method \"{}\"", method);
  if (const auto handler = requests_.find(method); handler != requests_.end()) {
    reply = co_await attempt(handler->second(std::move(params), std::move(bytes)));
  }
  if (reply) {
    send(fmt::format(R"("id":{},"result":)", to_json_text(id)), reply->value, reply->bytes);
  } else {
    const Error& error = reply.error();
    const Json body = {{"code", wire_code(error)}, {"message", error.message}, {"data", {{"code", error.code}}}};
    send(fmt::format(R"("id":{},"error":)", to_json_text(id)), to_json_text(body), {});
  }
}

void RpcPeer::send(std::string_view opening, std::string_view payload, std::string_view bytes) {
  if (!is_open()) return;
  const bool was_idle = unsent_bytes() == 0;
  outgoing_.append(R"({"jsonrpc":"2.0",)").append(opening).append(payload);
  if (!bytes.empty()) outgoing_ += fmt::format(R"(,"attached":{})", bytes.size());
  outgoing_.append("}\n").append(bytes);
  if (was_idle) write_some();
}

void RpcPeer::write_some() {
  const Result<size_t> written = output_.write_some(std::string_view(outgoing_).substr(sent_));
  if (!written || !output_watch_) {
    close("the other side stopped reading");
    return;
  }
  sent_ += *written;
  if (sent_ > unsent_bytes()) outgoing_.erase(0, std::exchange(sent_, 0));
  if (unsent_bytes() > 0) {
    output_watch_->on_writable([this] { write_some(); });
  } else {
    output_watch_->on_writable(nullptr);
    trim_capacity(outgoing_);
    changed_.notify();
  }
}

void RpcPeer::read_some() {
  if (input_.read_available(incoming_) == os::Input::ended) {
    close("the other side closed the channel");
  } else if (const Result<> accepted = accept_messages(); !accepted) {
    close(fmt::format("the other side broke the protocol: {}", accepted.error().message));
  }
}

Result<> RpcPeer::accept_messages() {
  std::string_view rest = incoming_;
  while (is_open()) {
    if (!awaiting_bytes_) {
      const size_t end = rest.find('\n', std::exchange(scanned_, 0));
      if (end == std::string_view::npos) {
        scanned_ = rest.size();
        break;
      }
      const std::string_view line = text::take_line(rest);
      if (text::trim(line).empty()) continue;
      awaiting_bytes_ = DSH_TRY(parse_json(line));
    }
    const auto attached = static_cast<size_t>(integer_of(member(*awaiting_bytes_, "attached")));
    if (rest.size() < attached) break;
    Json message = std::move(*awaiting_bytes_);
    awaiting_bytes_.reset();
    if (!message.is_object()) return fail("INVALID_MESSAGE", "a message must be an object");
    if (handlers_.size() >= max_concurrent_requests) return fail("INVALID_MESSAGE", "too many requests at once");
    dispatch(std::move(message), rest.substr(0, attached));
    rest.remove_prefix(attached);
  }
  if (rest.size() > max_message_bytes) return fail("INVALID_MESSAGE", "a message exceeds {} bytes", max_message_bytes);
  incoming_.erase(0, incoming_.size() - rest.size());
  trim_capacity(incoming_);
  return {};
}

void RpcPeer::dispatch(Json message, std::string_view bytes) {
  const Json id = member(message, "id");
  if (const std::string method(string_of(member(message, "method"))); !method.empty()) {
    Json params = std::move(message.get_object()["params"]);
    if (!id.is_null()) {
      handlers_.spawn(respond(id, method, std::move(params), std::string(bytes)));
    } else if (const auto handler = notifications_.find(method); handler != notifications_.end()) {
      handler->second(params, bytes);
    }
    return;
  }
  const auto found = pending_.find(integer_of(id));
  if (found == pending_.end() || found->second.outcome) return;  // The caller gave up, or has its answer.
  if (const Json& error = member(message, "error"); !error.is_null()) {
    const std::string_view code = string_of(member(member(error, "data"), "code"));
    found->second.outcome = fail(code.empty() ? "REMOTE_ERROR" : code, "{}", string_of(member(error, "message")));
  } else if (!message.get_object().contains("result")) {
    found->second.outcome = fail("INVALID_MESSAGE", "its reply has neither a result nor an error");
  } else {
    found->second.outcome = WithBytes<Json>{std::move(message.get_object()["result"]), std::string(bytes)};
  }
  found->second.settled.notify();
}

}  // namespace dsh
