// Gives a server's complaint a stable code, and a message that says what to do.
#pragma once

#include "plugins/llm/reply.h"

namespace dsh::chat {

// A server's words as one short line, to be logged and shown. Servers quote the key that they turn down.
std::string excerpt(std::string_view words, std::string_view key);

// For the body of an error response, which may be JSON, HTML or anything else.
Failure failure_from_body(int status, std::string_view body, std::string_view key);
// For an `error` that came inside a 200.
Failure failure_from_frame(const Json& frame, std::string_view key);
// For a finish reason that is not a normal end.
Failure failure_from_finish_reason(std::string_view reason);

// Whether a complaint says that user and assistant messages must take turns.
bool demands_alternation(std::string_view message);

// The figures in a complaint that the request does not fit.
struct Overflow {
  int64_t window;
  int64_t input_tokens;
};
std::optional<Overflow> parse_overflow(std::string_view message);

}  // namespace dsh::chat
