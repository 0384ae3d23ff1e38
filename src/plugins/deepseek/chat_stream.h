// Reads a Chat Completions response into a reply, in the forms that real servers send.
#pragma once

#include "base/http.h"
#include "base/json_series.h"
#include "base/sse.h"
#include "plugins/deepseek/passback.h"
#include "plugins/llm/reply.h"

namespace dsh::chat {

class StreamReader {
 public:
  // The key is kept out of failures.
  StreamReader(ReplyWriter& reply, std::string_view key)
      : reply_(reply), key_(key), events_([this](std::string_view data) { return on_event(data); }) {}

  Result<Reading> read(const HttpResponse& response, std::string_view bytes);
  bool has_finish_reason() const { return !finish_reason_.empty(); }
  // How the reply ended, given how the transfer did.
  FinishReason conclude(const Result<HttpResponse>& transfer);

 private:
  struct Call {
    int block;
    std::optional<int64_t> wire_index;
  };

  Result<> on_event(std::string_view data);
  void on_frame(const Json& frame);
  void on_delta(const Json& delta);
  void on_call_fragment(const Json& fragment);
  void on_reasoning_detail(const Json& detail);
  size_t call_for(std::optional<int64_t> wire_index, std::string_view id, std::string_view name);
  FinishReason conclude_response(const HttpResponse& response);

  ReplyWriter& reply_;
  std::string key_;
  SseParser events_;
  JsonSeries frames_;
  std::string opening_bytes_;  // Kept until the first event, in case the body is no stream.
  std::vector<Call> calls_;
  Passback passback_;
  size_t passback_bytes_ = 0;
  std::string finish_reason_;
  std::optional<Failure> failure_;
  bool streaming_ = false;
  bool done_ = false;
};

// Whether the model wrote a tool call in DeepSeek's own markup, outside any code span, instead of making one.
bool has_tool_markup(std::string_view text);

}  // namespace dsh::chat
