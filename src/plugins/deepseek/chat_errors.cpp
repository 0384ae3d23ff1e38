#include "plugins/deepseek/chat_errors.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/text.h"
#include "plugins/credentials/credentials.h"

namespace dsh::chat {
namespace {

constexpr size_t max_detail_bytes = 600;
constexpr std::string_view rewind_advice =
    "sending it again will not help: rewind by forking the session at an earlier turn";

bool mentions(std::string_view words, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return words.contains(phrase); });
}

std::string code_for(int status, std::string_view complaint) {
  const std::string words = text::replace_all(text::lower_ascii(complaint), "_", " ");
  if (status == 401 || status == 403) return "AUTH";
  if (status == 402 || mentions(words, {"insufficient balance", "insufficient quota", "insufficient credit",
                                        "current quota", "out of credit"})) {
    return "QUOTA";
  }
  if (status == 429) return "RATE_LIMIT";
  if (status == 408) return "TIMEOUT";
  if (mentions(words, {"content exists risk", "content filter", "content policy", "content management policy"}))
    return "CONTENT_FILTER";
  if (mentions(words, {"maximum context", "context length", "context window", "available context size",
                       "prompt is too long"})) {
    return "CONTEXT_WINDOW_EXCEEDED";
  }
  if (status == 400 || status == 413 || status == 422) return "INVALID_REQUEST";
  return status >= 500 ? "SERVER" : fmt::format("HTTP_{}", status);
}

std::string_view advice_for(std::string_view code, std::string_view complaint) {
  if (code == "AUTH") return "check the API key; `dsh doctor` shows where it comes from";
  if (code == "QUOTA") return "add credit to the account, then continue the session";
  if (code == "CONTENT_FILTER") return rewind_advice;
  if (code == "CONTEXT_WINDOW_EXCEEDED")
    return "use a model with a larger window, or fork the session at an earlier turn";
  if (code == "INVALID_REQUEST" && complaint.contains("max_tokens"))
    return "lower maxTokens, under llm-deepseek in settings.yaml";
  if (code == "HTTP_404") return "check the model id and the base URL, to which /chat/completions is added";
  return "";
}

Failure classified(int status, std::string_view complaint, std::string_view shown) {
  Failure failure{{code_for(status, complaint), fmt::format("the server answered {}", status)}, status};
  if (!shown.empty()) failure.error.message += fmt::format(": {}", shown);
  if (const std::string_view advice = advice_for(failure.error.code, complaint); !advice.empty())
    failure.error.message += fmt::format(" ({})", advice);
  return failure;
}

std::string detail_of(const Json& body) {
  const Json& error = member(body, "error");
  for (const Json* candidate : {&member(error, "message"), &error, &member(body, "message"), &member(body, "detail")}) {
    if (!string_of(*candidate).empty()) return std::string(string_of(*candidate));
  }
  return to_json_text(body);
}

std::string_view page_title(std::string_view page) {
  constexpr std::string_view opening = "<title>";
  const size_t start = text::lower_ascii(page).find(opening);
  if (start == std::string::npos) return "an HTML page";
  page.remove_prefix(start + opening.size());
  return text::take_until(page, '<');
}

int status_of_frame(const Json& frame) {
  const Json& error = member(frame, "error");
  for (const char* key : {"code", "status", "status_code"}) {
    const Json& value = member(error, key);
    int64_t status = integer_of(value);
    std::from_chars(string_of(value).begin(), string_of(value).end(), status);
    if (status >= 400 && status < 600) return static_cast<int>(status);
  }
  const std::string kind = fmt::format("{} {}", string_of(member(error, "type")), string_of(member(error, "code")));
  if (kind.contains("rate_limit")) return 429;
  if (mentions(kind, {"authentication", "api_key", "permission"})) return 401;
  return kind.contains("invalid_request") ? 400 : 500;
}

std::optional<int64_t> number_after(std::string_view message, std::string_view phrase) {
  const size_t at = message.find(phrase);
  int number = 0;
  if (at != std::string_view::npos) std::from_chars(message.begin() + at + phrase.size(), message.end(), number);
  return number > 0 ? std::optional<int64_t>(number) : std::nullopt;
}

}  // namespace

std::string excerpt(std::string_view words, std::string_view key) {
  std::string line = text::replace_all(words, "\n", " ");
  if (key.size() >= Credential::shortest_real_secret) line = text::replace_all(line, key, "[key]");
  return text::one_line(line, max_detail_bytes);
}

Failure failure_from_body(int status, std::string_view body, std::string_view key) {
  if (const Result<Json> parsed = parse_json(body)) return classified(status, body, excerpt(detail_of(*parsed), key));
  if (text::trim(body).starts_with('<')) return classified(status, "", excerpt(page_title(body), key));
  return classified(status, body, excerpt(body, key));
}

Failure failure_from_frame(const Json& frame, std::string_view key) {
  return classified(status_of_frame(frame), to_json_text(frame), excerpt(detail_of(frame), key));
}

Failure failure_from_finish_reason(std::string_view reason) {
  std::string code = text::one_line(reason, 60);
  const std::string message = fmt::format("the server ended the reply with \"{}\"", code);
  if (reason == "content_filter") return {{"CONTENT_FILTER", fmt::format("{} ({})", message, rewind_advice)}};
  if (reason == "insufficient_system_resource" || reason == "aborted" || reason == "error")
    return {{"SERVER", message}};
  std::ranges::transform(code, code.begin(),
                         [](unsigned char letter) { return static_cast<char>(std::toupper(letter)); });
  return {{code, message}};
}

bool demands_alternation(std::string_view message) {
  return mentions(text::lower_ascii(message),
                  {"must alternate", "should alternate", "successive user", "role 'user' after role 'tool'"});
}

std::optional<Overflow> parse_overflow(std::string_view message) {
  const auto window = number_after(message, "maximum context length is ");
  // vLLM: "your request has 1000 input tokens (9000 > ...", so its phrases go first.
  // DeepSeek and OpenAI: "you requested 9000 tokens (1000 in the messages, ...".
  for (const std::string_view phrase : {"request has ", "contains at least ", " tokens ("}) {
    if (const auto input = number_after(message, phrase); input && window) return Overflow{*window, *input};
  }
  return {};
}

}  // namespace dsh::chat
