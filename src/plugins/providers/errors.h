// Gives a server's complaint a stable code, and a message that says what to do.
#pragma once

#include "plugins/llm/reply.h"

namespace dsh::providers {

using Secrets = std::vector<std::string>;

// A server's words as one short line, to be logged and shown. Servers quote the key that they turn down.
std::string excerpt(std::string_view words, const Secrets& secrets);

// For the body of an error response, which may be JSON, HTML or anything else.
Failure failure_from_body(int status, std::string_view body, const Secrets& secrets);
// For an `error` that came inside a 200.
Failure failure_from_frame(const Json& frame, const Secrets& secrets);
// For a finish reason that is not a normal end.
Failure failure_from_finish_reason(std::string_view reason);

// Whether a complaint says that user and assistant messages must take turns.
bool demands_alternation(std::string_view message);

// Whether it says that a signature or encrypted reasoning is not valid here.
bool refuses_sealed_reasoning(std::string_view message);
// Whether it says that the account may not see summaries of the reasoning.
bool refuses_summaries(std::string_view message);

// The figures in a complaint that the request does not fit.
struct Overflow {
  std::optional<int64_t> window;
  std::optional<int64_t> input_tokens;
};
Overflow parse_overflow(std::string_view message);

// Whether the model wrote a tool call in DeepSeek's own markup, outside any code span, instead of making one.
bool has_tool_markup(std::string_view text);

}  // namespace dsh::providers
