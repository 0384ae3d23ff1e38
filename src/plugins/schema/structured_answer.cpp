#include "plugins/schema/structured_answer.h"

#include "base/text.h"

namespace dsh {
namespace {

// Models fence JSON, and introduce it, whatever they are told.
std::string_view inside_fence(std::string_view answer) {
  const size_t closing = answer.rfind("\n```");
  const size_t opening = answer.starts_with("```") ? 0 : answer.find("\n```");
  if (opening >= closing) return answer;
  const size_t start = answer.find('\n', opening + 1);
  return answer.substr(start, closing - start);
}

}  // namespace

Message ask_for_structure(const JsonSchema& schema, std::string_view problem) {
  const std::string opening = problem.empty() ? "A program will read your answer. When the work is done, reply"
                                              : fmt::format("Your answer was refused: {}\nReply again,", problem);
  return Message::from_plugin("structured-output", "notice",
                              fmt::format("{} with one JSON value that matches this JSON Schema, and nothing else:\n{}",
                                          opening, to_json_text(schema.source())));
}

Task<Json> read_structured(const JsonSchema& schema, std::string answer, Stop stop) {
  Result<Json> value = parse_json(inside_fence(text::trim(answer)));
  if (!value) co_return fail("INVALID_OUTPUT", "the answer is not JSON: {}", value.error().message);
  const std::string problems = co_await schema.problems_of(*value, std::move(stop));
  if (!problems.empty()) co_return fail("INVALID_OUTPUT", "the answer does not match the schema:\n{}", problems);
  co_return std::move(*value);
}

}  // namespace dsh
