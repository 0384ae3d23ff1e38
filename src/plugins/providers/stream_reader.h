// Reads a response into a reply. This has what all protocols share: framing, bounds, errors and how a reply ends.
#pragma once

#include "base/http.h"
#include "base/json_series.h"
#include "base/sse.h"
#include "plugins/llm/reply.h"
#include "plugins/providers/errors.h"
#include "plugins/providers/passback.h"

namespace dsh::providers {

class StreamReader {
 public:
  explicit StreamReader(ReplyWriter& reply)
      : reply_(reply), events_([this](std::string_view data) { return on_event(data); }) {}
  virtual ~StreamReader() = default;

  // These are kept out of failures.
  void hide(Secrets secrets) { secrets_ = std::move(secrets); }
  Result<Reading> read(const HttpResponse& response, std::string_view bytes);
  // Grows whenever content arrives.
  size_t progress() const { return reply_.bytes_written() + kept_bytes_; }
  bool has_finish_reason() const { return !finish_reason_.empty(); }
  // How the reply ended, given how the transfer did.
  FinishReason conclude(const Result<HttpResponse>& transfer);

 protected:
  virtual void on_frame(const Json& frame) = 0;
  // Some servers and proxies answer in one piece.
  virtual void on_whole(const Json& body) = 0;

  // For a frame with an `error` member.
  void fail_with(const Json& frame);
  // Counts what is held outside the reply towards the bound.
  void keep(size_t bytes) { kept_bytes_ += bytes; }
  int next_block() const { return static_cast<int>(reply_.so_far().content.size()); }
  const ToolCallBlock& call_at(int block) const;

  ReplyWriter& reply_;
  Passback passback_;
  std::string finish_reason_;
  bool done_ = false;

 private:
  Result<> on_event(std::string_view data);
  FinishReason conclude_response(const HttpResponse& response);

  Secrets secrets_;
  SseParser events_;
  JsonSeries frames_;
  std::string opening_bytes_;  // Kept until the first event, in case the body is no stream.
  size_t kept_bytes_ = 0;
  std::optional<Failure> failure_;
  bool streaming_ = false;
};

int64_t token_count(const Json& value);
// From either of OpenAI's protocols, given the words that start its keys. Its input count includes the cache's.
Usage openai_usage(const Json& usage, std::string_view input, std::string_view output);
// Servers send a call's arguments as text or as an object.
std::string arguments_of(const Json& value);

}  // namespace dsh::providers
