#include "plugins/deepseek/chat_stream.h"

#include <algorithm>

#include "base/text.h"
#include "plugins/deepseek/chat_errors.h"

namespace dsh::chat {
namespace {

constexpr size_t max_error_body_bytes = 64 << 10;
constexpr size_t max_whole_body_bytes = 16 << 20;
constexpr size_t max_reply_bytes = 64 << 20;

int64_t token_count(const Json& value) { return std::clamp<int64_t>(integer_of(value), 0, int64_t{1} << 32); }

Usage usage_from(const Json& usage) {
  const Json& detailed = member(member(usage, "prompt_tokens_details"), "cached_tokens");
  const int64_t cached = token_count(detailed.is_null() ? member(usage, "prompt_cache_hit_tokens") : detailed);
  return {.input_tokens = std::max(cached, token_count(member(usage, "prompt_tokens"))) - cached,
          .output_tokens = token_count(member(usage, "completion_tokens")),
          .cache_read_tokens = cached,
          .reasoning_tokens = token_count(member(member(usage, "completion_tokens_details"), "reasoning_tokens"))};
}

}  // namespace

Result<Reading> StreamReader::read(const HttpResponse& response, std::string_view bytes) {
  if (!streaming_) opening_bytes_ += bytes;
  if (response.status != 200) return opening_bytes_.size() > max_error_body_bytes ? Reading::done : Reading::more;
  DSH_TRY(events_.feed(bytes));
  if (opening_bytes_.size() > max_whole_body_bytes || reply_.bytes_written() + passback_bytes_ > max_reply_bytes) {
    return fail("RESPONSE_TOO_LARGE", "the server's reply exceeds what any model writes");
  }
  return done_ ? Reading::done : Reading::more;
}

Result<> StreamReader::on_event(std::string_view data) {
  streaming_ = true;
  data = text::trim(data);
  if (done_ || data.empty()) return {};
  done_ = data == "[DONE]";
  if (done_) return {};
  const Result<const Json*> frame = frames_.parse(data);
  if (!frame) return fail("MALFORMED_RESPONSE", "the server sent an event that is not JSON: {}", excerpt(data, key_));
  on_frame(**frame);
  return {};
}

void StreamReader::on_frame(const Json& frame) {
  if (!member(frame, "error").is_null()) {
    failure_ = failure_from_frame(frame, key_);
    done_ = true;
    return;
  }
  if (const Json& usage = member(frame, "usage"); usage.is_object()) reply_.set_usage(usage_from(usage));
  const JsonArray& choices = array_of(member(frame, "choices"));
  if (choices.empty()) return;
  on_delta(member(choices[0], streaming_ ? "delta" : "message"));
  if (const std::string_view reason = string_of(member(choices[0], "finish_reason")); !reason.empty())
    finish_reason_ = reason;
}

void StreamReader::on_delta(const Json& delta) {
  std::string_view reasoning = string_of(member(delta, "reasoning_content"));
  if (reasoning.empty()) {
    reasoning = string_of(member(delta, "reasoning"));
    passback_.plain_reasoning_key |= !reasoning.empty();
  }
  reply_.add_reasoning(reasoning);
  reply_.add_text(string_of(member(delta, "content")));
  for (const Json& detail : array_of(member(delta, "reasoning_details"))) on_reasoning_detail(detail);
  for (const Json& fragment : array_of(member(delta, "tool_calls"))) on_call_fragment(fragment);
}

// A text detail streams in pieces, and its signature, which covers them all, comes last.
void StreamReader::on_reasoning_detail(const Json& detail) {
  passback_bytes_ += to_json_text(detail).size();
  std::vector<Json>& details = passback_.reasoning_details;
  const bool continues = !details.empty() && member(detail, "type") == "reasoning.text" &&
                         member(details.back(), "type") == "reasoning.text" &&
                         member(details.back(), "index") == member(detail, "index");
  if (!continues) {
    details.push_back(detail);
    return;
  }
  for (const auto& [key, value] : detail.get_object()) {
    Json& kept = details.back().get_object()[key];
    if (key == "text" && kept.is_string()) {
      kept.get_string().append(string_of(value));
    } else if (kept.is_null() || !string_of(value).empty()) {
      kept = value;
    }
  }
}

// A new id opens a new call, and so does a new index. A fragment with neither joins the latest call.
size_t StreamReader::call_for(std::optional<int64_t> wire_index, std::string_view id, std::string_view name) {
  for (size_t position = calls_.size(); position-- > 0;) {
    const Call& call = calls_[position];
    if (wire_index && call.wire_index && wire_index != call.wire_index) continue;
    const auto& known = std::get<ToolCallBlock>(reply_.so_far().content[static_cast<size_t>(call.block)]);
    if (!id.empty() && !known.id.empty() && id != known.id) continue;
    // Without ids, a name after whole arguments is all that shows the next call.
    if (id.empty() && known.id.empty() && !name.empty() && !known.name.empty() && parse_json(known.arguments)) break;
    return position;
  }
  calls_.push_back({reply_.open_tool_call(), wire_index});
  return calls_.size() - 1;
}

void StreamReader::on_call_fragment(const Json& fragment) {
  const Json& index = member(fragment, "index");
  const Json& function = member(fragment, "function");
  const Json& arguments = member(function, "arguments");
  const std::string_view id = string_of(member(fragment, "id"));
  const std::string_view name = string_of(member(function, "name"));
  const size_t position = call_for(index.is_number() ? std::optional(integer_of(index)) : std::nullopt, id, name);
  reply_.add_to_tool_call(calls_[position].block, id, name,
                          arguments.is_structured() ? to_json_text(arguments) : string_of(arguments));
  if (const Json& extra = member(fragment, "extra_content"); extra.is_object()) {
    passback_bytes_ += to_json_text(extra).size();
    passback_.call_extras[std::to_string(position)] = extra;
  }
}

FinishReason StreamReader::conclude_response(const HttpResponse& response) {
  if (response.status != 200) return FinishReason::failed(failure_from_body(response.status, opening_bytes_, key_));
  std::ignore = events_.finish();  // An event that is cut short means the same as a missing one.
  if (!streaming_) {
    // Some servers and proxies answer in one piece, errors included.
    if (const Result<Json> whole = parse_json(opening_bytes_)) on_frame(*whole);
    if (text::trim(opening_bytes_).starts_with('<')) {
      failure_ = failure_from_body(response.status, opening_bytes_, key_);
      failure_->error.code = "MALFORMED_RESPONSE";
    }
  }
  if (failure_) return FinishReason::failed(*failure_);
  if (finish_reason_.empty() && !done_)
    return FinishReason::failed({{"STREAM_CLOSED", "the stream ended before the reply did"}});
  if (finish_reason_ == "length") return {FinishKind::max_tokens};
  constexpr auto normal =
      std::to_array<std::string_view>({"", "stop", "tool_calls", "function_call", "eos", "end_turn"});
  return std::ranges::count(normal, finish_reason_) > 0
             ? FinishReason()
             : FinishReason::failed(failure_from_finish_reason(finish_reason_));
}

FinishReason StreamReader::conclude(const Result<HttpResponse>& transfer) {
  // Once the finish reason is in, a broken connection has cost nothing but the usage.
  if (!transfer && (finish_reason_.empty() || transfer.error().code == "ABORTED"))
    return FinishReason::failed({transfer.error()});
  const HttpResponse response = transfer.value_or(HttpResponse{200});
  FinishReason reason = conclude_response(response);
  if (!passback_.empty()) reply_.replay_state() = to_json(passback_);
  if (reason.failure) {
    if (const auto delay = response.retry_after()) reason.failure->retry_after_ms = delay->count();
    for (const char* name : {"x-deepseek-request-id", "x-request-id"}) {
      if (!response.header(name).empty()) reason.failure->request_id = response.header(name);
    }
  }
  return reason;
}

bool has_tool_markup(std::string_view text) {
  return std::ranges::any_of(
      std::array{"<｜DSML｜", "<｜｜DSML｜", "<|DSML|", "<｜tool▁call"}, [&](std::string_view marker) {
        size_t backticks = 0;
        for (size_t from = 0, at = text.find(marker); at != std::string_view::npos;
             from = at, at = text.find(marker, at + 1)) {
          backticks += static_cast<size_t>(std::ranges::count(text.substr(from, at - from), '`'));
          if (backticks % 2 == 0) return true;
        }
        return false;
      });
}

}  // namespace dsh::chat
