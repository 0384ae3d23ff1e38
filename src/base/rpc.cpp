#include "base/rpc.h"

#include "base/text.h"

namespace dsh {
namespace {

constexpr size_t max_concurrent_requests = 100'000;
constexpr size_t kept_buffer_bytes = 1 << 20;
constexpr size_t coalesced_bytes = 32 << 10;
// Far above where senders start to wait, so that a client may write many requests before it reads.
constexpr size_t max_unread_bytes = 32 << 20;

int usual_wire_code(const Error& error) {
  if (error.code == "INVALID_JSON") return -32700;
  if (error.code == "INVALID_MESSAGE" || error.code == "MESSAGE_TOO_LARGE") return -32600;
  if (error.code == "UNKNOWN_METHOD") return -32601;
  return error.code == "INVALID_VALUE" ? -32602 : -32603;
}

void trim_capacity(std::string& buffer) {
  if (buffer.empty() && buffer.capacity() > kept_buffer_bytes) buffer.shrink_to_fit();
}

}  // namespace

RpcPeer::RpcPeer(os::Fd input, os::Fd output, RpcOptions options)
    : options_(std::move(options)), input_(std::move(input)), output_(std::move(output)) {
  input_.set_nonblocking();
  output_.set_nonblocking();
  input_watch_.emplace(input_.get()).on_readable([this] { read_some(); });
  output_watch_.emplace(output_.get());
}

void RpcPeer::end_input(const std::string& reason) {
  if (end_reason_) return;
  end_reason_ = reason;
  input_watch_.reset();
  input_.reset();
  for (auto& [id, pending] : pending_) {
    if (!pending.outcome) pending.outcome = fail("CHANNEL_CLOSED", "{}", reason);
    pending.settled.notify();
  }
  changed_.notify();
}

void RpcPeer::close(const std::string& reason) {
  end_input(reason);
  closed_ = true;
  output_watch_.reset();
  output_.reset();
  changed_.notify();
}

Task<> RpcPeer::until_closed(Stop stop) {
  return changed_.until([this] { return end_reason_.has_value(); }, std::move(stop));
}

Task<> RpcPeer::drained(Stop stop) {
  return changed_.until([this] { return !is_open() || unsent_bytes() == 0; }, std::move(stop));
}

Task<WithBytes<Json>> RpcPeer::request(std::string_view method, std::string params, std::string bytes, Stop stop) {
  if (end_reason_) co_return fail("CHANNEL_CLOSED", "{}", *end_reason_);
  if (stop.stop_requested()) co_return aborted();
  const int64_t id = ++last_id_;
  Pending& pending = pending_[id];
  const Finally forget([&] {
    if (!pending.outcome && options_.on_abandoned) options_.on_abandoned(id);
    pending_.erase(id);
  });
  send(fmt::format(R"("id":{},"method":"{}","params":)", id, method), params, bytes);
  co_await pending.settled.until([&] { return pending.outcome.has_value(); }, std::move(stop));
  co_return co_await std::move(pending.outcome).value_or(aborted());
}

void RpcPeer::notify(std::string_view method, std::string_view params, std::string_view bytes) {
  send(fmt::format(R"("method":"{}","params":)", method), params, bytes);
}

Task<> RpcPeer::respond(Json id, std::string method, Json params, std::string bytes) {
  Result<WithBytes<std::string>> reply;
  if (const auto handler = requests_.find(method); handler != requests_.end()) {
    reply = co_await attempt(handler->second(std::move(params), std::move(bytes)));
  } else if (!others_) {
    reply = fail("UNKNOWN_METHOD", "there is no method \"{}\"", text::one_line(method, 100));
  } else if (Result<std::string> result = co_await attempt(others_(std::move(method), std::move(params)))) {
    reply->value = std::move(*result);
  } else {
    reply = Failed(std::move(result.error()));
  }
  if (!reply) co_return send_error(id, reply.error());
  send(fmt::format(R"("id":{},"result":)", to_json_text(id)), reply->value, reply->bytes);
}

void RpcPeer::send_error(const Json& id, const Error& error) {
  const std::optional<int> own_code = options_.wire_code ? options_.wire_code(error) : std::nullopt;
  const Json body = {{"code", own_code.value_or(usual_wire_code(error))},
                     {"message", error.message},
                     {"data", {{"code", error.code}}}};
  send(fmt::format(R"("id":{},"error":)", to_json_text(id)), to_json_text(body), {});
}

void RpcPeer::send(std::string_view opening, std::string_view payload, std::string_view bytes) {
  if (!output_watch_) return;
  const size_t before = unsent_bytes();
  if (options_.from_json_rpc) {
    const Json message = parse_json(fmt::format("{{{}{}}}", opening, payload)).value_or(Json());
    write_json_value(options_.from_json_rpc(message), outgoing_);
  } else {
    outgoing_.append(R"({"jsonrpc":"2.0",)").append(opening).append(payload);
    if (!bytes.empty()) outgoing_ += fmt::format(R"(,"attached":{})", bytes.size());
    outgoing_ += '}';
  }
  outgoing_.append("\n").append(bytes);
  // A client gets many small messages, so those of one pass of the loop share a write.
  if (options_.is_client ? before < coalesced_bytes && unsent_bytes() >= coalesced_bytes : before == 0) {
    write_some();
  } else if (before == 0) {
    output_watch_->on_writable([this] { write_some(); });
  }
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
    return;
  }
  output_watch_->on_writable(nullptr);
  trim_capacity(outgoing_);
  if (std::exchange(input_paused_, false) && input_watch_) input_watch_->on_readable([this] { read_some(); });
  changed_.notify();
}

void RpcPeer::read_some() {
  if (options_.is_client && unsent_bytes() > max_unread_bytes && input_watch_) {
    input_paused_ = true;
    input_watch_->on_readable(nullptr);
  } else if (input_.read_available(incoming_) != os::Input::ended) {
    accept_messages();
  } else if (options_.is_client) {
    incoming_ += '\n';  // The last line may lack its end.
    accept_messages();
    end_input("the client has gone");
  } else {
    close("the other side closed the channel");
  }
}

void RpcPeer::refuse(const Json& id, const Error& error) {
  options_.is_client ? send_error(id, error) : close("the other side broke the protocol: " + error.message);
}

void RpcPeer::accept_messages() {
  const auto refuse_size = [this] {
    refuse(nullptr, {"MESSAGE_TOO_LARGE", fmt::format("a message exceeds {} bytes", options_.max_message_bytes)});
  };
  std::string_view rest = incoming_;
  while (!end_reason_) {
    if (!awaiting_bytes_) {
      if (rest.find('\n', std::exchange(scanned_, 0)) == std::string_view::npos) {
        scanned_ = rest.size();
        break;
      }
      const std::string_view line = text::without_bom(text::take_line(rest));
      if (std::exchange(skipping_line_, false) || text::trim(line).empty()) continue;
      if (line.size() > options_.max_message_bytes) {
        refuse_size();
      } else if (Result<Json> parsed = parse_json(line)) {
        awaiting_bytes_ = options_.to_json_rpc ? options_.to_json_rpc(std::move(*parsed)) : std::move(*parsed);
      } else {
        refuse(nullptr, parsed.error());
      }
      if (!awaiting_bytes_) continue;
    }
    const auto attached =
        options_.is_client ? 0 : static_cast<size_t>(integer_of(member(*awaiting_bytes_, "attached")));
    if (rest.size() < attached) break;
    Json message = std::move(*awaiting_bytes_);
    awaiting_bytes_.reset();
    dispatch(std::move(message), rest.substr(0, attached));
    rest.remove_prefix(attached);
  }
  if (rest.size() > options_.max_message_bytes && !std::exchange(skipping_line_, true)) refuse_size();
  if (skipping_line_) rest = {}, scanned_ = 0;
  incoming_.erase(0, incoming_.size() - rest.size());
  trim_capacity(incoming_);
}

void RpcPeer::dispatch(Json message, std::string_view bytes) {
  const Json id = member(message, "id");
  const Json& method = member(message, "method");
  if (!message.is_object()) {
    refuse(nullptr, {"INVALID_MESSAGE", "a message must be one object; there are no batches"});
  } else if (id.is_structured() || id.is_bool()) {
    refuse(nullptr, {"INVALID_MESSAGE", "an id must be a string or a number"});
  } else if (method.is_null() && (message.get_object().contains("result") || message.get_object().contains("error") ||
                                  pending_.contains(integer_of(id)))) {
    settle(std::move(message), bytes);
  } else if (string_of(method).empty()) {
    refuse(id, {"INVALID_MESSAGE", "a message needs a method, a result or an error"});
  } else if (handlers_.size() >= max_concurrent_requests) {
    refuse(id, {"TOO_MANY_REQUESTS", fmt::format("{} requests are already open", max_concurrent_requests)});
  } else {
    std::string name(string_of(method));
    Json params = std::move(message.get_object()["params"]);
    if (params.is_null()) params = JsonObject();
    if (!id.is_null()) {
      current_request_ = id;
      handlers_.spawn(respond(id, std::move(name), std::move(params), std::string(bytes)));
    } else if (const auto handler = notifications_.find(name); handler != notifications_.end()) {
      handler->second(params, bytes);
    } else if (other_notifications_) {
      other_notifications_(name, params);
    }
  }
}

void RpcPeer::settle(Json reply, std::string_view bytes) {
  const auto found = pending_.find(integer_of(member(reply, "id")));
  if (found == pending_.end() || found->second.outcome) return;  // The caller gave up, or has its answer.
  if (const Json& error = member(reply, "error"); !error.is_null()) {
    const std::string_view code = string_of(member(member(error, "data"), "code"));
    found->second.outcome = fail(code.empty() ? "REMOTE_ERROR" : code, "{}", string_of(member(error, "message")));
  } else if (!reply.get_object().contains("result")) {
    found->second.outcome = fail("INVALID_MESSAGE", "its reply has neither a result nor an error");
  } else {
    found->second.outcome = WithBytes<Json>{std::move(reply.get_object()["result"]), std::string(bytes)};
  }
  found->second.settled.notify();
}

}  // namespace dsh
