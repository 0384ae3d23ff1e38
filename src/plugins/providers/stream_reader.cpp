#include "plugins/providers/stream_reader.h"

#include <algorithm>

#include "base/text.h"

namespace dsh::providers {
namespace {

constexpr size_t max_error_body_bytes = 64 << 10;
constexpr size_t max_whole_body_bytes = 16 << 20;
constexpr size_t max_reply_bytes = 64 << 20;

}  // namespace

int64_t token_count(const Json& value) { return std::clamp<int64_t>(integer_of(value), 0, int64_t{1} << 32); }

Usage openai_usage(const Json& usage, std::string_view input, std::string_view output) {
  const auto part = [&](std::string_view side, std::string_view suffix) -> const Json& {
    return member(usage, fmt::format("{}_tokens{}", side, suffix));
  };
  const Json& details = part(input, "_details");
  const Json& detailed = member(details, "cached_tokens");
  const int64_t read = token_count(detailed.is_null() ? member(usage, "prompt_cache_hit_tokens") : detailed);
  const int64_t written = token_count(member(details, "cache_write_tokens"));
  const int64_t prompt = std::max(read + written, token_count(part(input, "")));
  // Gemini counts its thoughts in the total alone.
  const int64_t total = token_count(member(usage, "total_tokens"));
  return {.input_tokens = prompt - read - written,
          .output_tokens = std::max(token_count(part(output, "")), prompt > 0 ? total - prompt : 0),
          .cache_read_tokens = read,
          .reasoning_tokens = token_count(member(part(output, "_details"), "reasoning_tokens")),
          .cache_write_tokens = written};
}

std::string arguments_of(const Json& value) {
  return value.is_structured() ? to_json_text(value) : std::string(string_of(value));
}

Result<Reading> StreamReader::read(const HttpResponse& response, std::string_view bytes) {
  if (!streaming_) opening_bytes_ += bytes;
  if (response.status != 200) return opening_bytes_.size() > max_error_body_bytes ? Reading::done : Reading::more;
  DSH_TRY(events_.feed(bytes));
  if (opening_bytes_.size() > max_whole_body_bytes || progress() > max_reply_bytes) {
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
  if (!frame)
    return fail("MALFORMED_RESPONSE", "the server sent an event that is not JSON: {}", excerpt(data, secrets_));
  member(**frame, "error").is_null() ? on_frame(**frame) : fail_with(**frame);
  return {};
}

void StreamReader::fail_with(const Json& frame) {
  failure_ = failure_from_frame(frame, secrets_);
  done_ = true;
}

const ToolCallBlock& StreamReader::call_at(int block) const {
  return std::get<ToolCallBlock>(reply_.so_far().content[static_cast<size_t>(block)]);
}

FinishReason StreamReader::conclude_response(const HttpResponse& response) {
  if (response.status != 200) return FinishReason::failed(failure_from_body(response.status, opening_bytes_, secrets_));
  std::ignore = events_.finish();  // An event that is cut short means the same as a missing one.
  if (!streaming_) {
    if (const Result<Json> whole = parse_json(opening_bytes_))
      member(*whole, "error").is_null() ? on_whole(*whole) : fail_with(*whole);
    if (text::trim(opening_bytes_).starts_with('<')) {
      failure_ = failure_from_body(response.status, opening_bytes_, secrets_);
      failure_->error.code = "MALFORMED_RESPONSE";
    }
  }
  if (failure_) return FinishReason::failed(*failure_);
  if (finish_reason_.empty() && !done_)
    return FinishReason::failed({{"STREAM_CLOSED", "the stream ended before the reply did"}});
  const std::string ending = text::lower_ascii(finish_reason_);  // Gateways pass on Gemini's capitals.
  if (ending == "length" || ending == "max_tokens" || ending == "max_output_tokens") return {FinishKind::max_tokens};
  constexpr auto normal = std::to_array<std::string_view>(
      {"", "stop", "tool_calls", "function_call", "eos", "end_turn", "tool_use", "stop_sequence"});
  return std::ranges::count(normal, ending) > 0 ? FinishReason()
                                                : FinishReason::failed(failure_from_finish_reason(finish_reason_));
}

FinishReason StreamReader::conclude(const Result<HttpResponse>& transfer) {
  // Once the finish reason is in, a broken connection has cost nothing but the usage.
  if (!transfer && (finish_reason_.empty() || transfer.error().code == "ABORTED"))
    return FinishReason::failed({transfer.error()});
  const HttpResponse response = transfer.value_or(HttpResponse{200});
  FinishReason reason = conclude_response(response);
  // A reply that is cut loses blocks before it is logged, and these name blocks by their places.
  if (reason.kind != FinishKind::stop) {
    passback_.reasoning_items.clear();
    passback_.labels.clear();
    passback_.thinking_blocks.clear();
  }
  if (Json state = to_json(passback_); !state.get_object().empty()) reply_.replay_state() = std::move(state);
  if (reason.failure) {
    if (const auto delay = response.retry_after()) reason.failure->retry_after_ms = delay->count();
    for (const char* name : {"x-deepseek-request-id", "x-request-id", "request-id"}) {
      if (!response.header(name).empty()) reason.failure->request_id = response.header(name);
    }
  }
  return reason;
}

}  // namespace dsh::providers
