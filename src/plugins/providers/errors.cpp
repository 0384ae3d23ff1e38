#include "plugins/providers/errors.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/text.h"
#include "plugins/credentials/credentials.h"

namespace dsh::providers {
namespace {

constexpr size_t max_detail_bytes = 600;
constexpr std::string_view rewind_advice =
    "sending it again will not help: rewind by forking the session at an earlier turn";

bool mentions(std::string_view words, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return words.contains(phrase); });
}

// The number after the first of `phrases` that one follows.
std::optional<int64_t> number_after(std::string_view message, std::initializer_list<std::string_view> phrases) {
  for (const std::string_view phrase : phrases) {
    const size_t at = message.find(phrase);
    int number = 0;
    if (at != std::string_view::npos) std::from_chars(message.begin() + at + phrase.size(), message.end(), number);
    if (number > 0) return number;
  }
  return {};
}

std::string code_for(int status, std::string_view complaint) {
  const std::string words = text::replace_all(text::lower_ascii(complaint), "_", " ");
  // OpenRouter's moderation answers 403.
  if (mentions(words, {"input was flagged", "prompt was flagged", "data inspection failed"})) return "CONTENT_FILTER";
  if (status == 401 || status == 403 || mentions(words, {"api key not valid", "valid api key"})) return "AUTH";
  // Gemini words a limit for each minute as a spent quota, and names the wait.
  if (status == 429 && words.contains("retrydelay")) return "RATE_LIMIT";
  if (status == 402 || mentions(words, {"insufficient balance", "insufficient quota", "insufficient credit",
                                        "current quota", "out of credit", "credit balance"})) {
    return "QUOTA";
  }
  if (status == 429) return "RATE_LIMIT";
  if (status == 408) return "TIMEOUT";
  if (mentions(words, {"content exists risk", "content filter", "content policy", "content management policy"}))
    return "CONTENT_FILTER";
  if (mentions(words, {"maximum context", "context length", "context window", "available context size",
                       "prompt is too long", "prompt too long", "exceed context limit", "input is too long",
                       "maximum prompt length", "input token count", "maximum model length", "model token limit",
                       "reduce the length of the messages"})) {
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
    return "lower the model's maxTokens in settings.yaml";
  if (code == "HTTP_404") return "check the base URL, and the model id against `dsh models`";
  return "";
}

Failure classified(int status, std::string_view complaint, std::string_view shown) {
  Failure failure{{code_for(status, complaint), fmt::format("the server answered {}", status)}, status};
  if (const auto seconds = number_after(complaint, {R"("retryDelay": ")", R"("retryDelay":")"}))
    failure.retry_after_ms = (*seconds + 1) * 1000;
  if (!shown.empty()) failure.error.message += fmt::format(": {}", shown);
  if (const std::string_view advice = advice_for(failure.error.code, complaint); !advice.empty())
    failure.error.message += fmt::format(" ({})", advice);
  return failure;
}

std::string detail_of(const Json& body) {
  if (!array_of(body).empty()) return detail_of(array_of(body)[0]);  // As Gemini wraps it.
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
  if (kind.contains("billing")) return 402;
  if (kind.contains("not_found")) return 404;
  if (kind.contains("request_too_large")) return 413;
  return kind.contains("invalid_") ? 400 : 500;
}

}  // namespace

std::string excerpt(std::string_view words, const Secrets& secrets) {
  std::string line = text::replace_all(words, "\n", " ");
  for (const std::string& secret : secrets) {
    if (secret.size() >= Credential::shortest_real_secret) line = text::replace_all(line, secret, "[key]");
  }
  return text::one_line(line, max_detail_bytes);
}

Failure failure_from_body(int status, std::string_view body, const Secrets& secrets) {
  if (const Result<Json> parsed = parse_json(body))
    return classified(status, body, excerpt(detail_of(*parsed), secrets));
  if (text::trim(body).starts_with('<')) return classified(status, "", excerpt(page_title(body), secrets));
  return classified(status, body, excerpt(body, secrets));
}

Failure failure_from_frame(const Json& frame, const Secrets& secrets) {
  return classified(status_of_frame(frame), to_json_text(frame), excerpt(detail_of(frame), secrets));
}

Failure failure_from_finish_reason(std::string_view reason) {
  std::string code = text::one_line(reason, 60);
  const std::string message = fmt::format("the server ended the reply with \"{}\"", code);
  if (reason == "model_context_window_exceeded") return {{"CONTEXT_WINDOW_EXCEEDED", message}};
  if (reason.starts_with("content_filter") || reason == "refusal")
    return {{"CONTENT_FILTER", fmt::format("{} ({})", message, rewind_advice)}};
  if (reason == "insufficient_system_resource" || reason == "aborted" || reason == "error" ||
      reason.contains("MALFORMED_FUNCTION_CALL"))
    return {{"SERVER", message}};
  std::ranges::transform(code, code.begin(),
                         [](unsigned char letter) { return static_cast<char>(std::toupper(letter)); });
  return {{code, message}};
}

bool demands_alternation(std::string_view message) {
  return mentions(text::lower_ascii(message),
                  {"must alternate", "should alternate", "successive user", "role 'user' after role 'tool'"});
}

bool refuses_sealed_reasoning(std::string_view message) {
  const std::string words = text::replace_all(text::lower_ascii(message), "_", " ");
  return mentions(words, {"encrypted content", "thought signature", "of type 'reasoning'"}) ||
         (words.contains("thinking") && mentions(words, {"signature", "cannot be modified", "invalid `data`"}));
}

bool refuses_summaries(std::string_view message) { return message.contains("to generate reasoning summaries"); }

Overflow parse_overflow(std::string_view message) {
  const std::string words = text::replace_all(text::lower_ascii(message), ",", "");
  return {number_after(
              words, {"maximum context length is ", "context length of ", "context length (", "context length is only ",
                      "maximum prompt length is ", "maximum model length of ", "configured limit of ",
                      "available context size (", "tokens allowed (", "tokens allowed ", "model token limit: ", " > "}),
          // vLLM says "your request has 1000 input tokens (9000 > ...", so its phrases precede DeepSeek's and OpenAI's
          // "you requested 9000 tokens (1000 in the messages ...".
          number_after(words, {"request has ", "you passed ", "contains at least ", "request contains ", "resulted in ",
                               "too long: ", "context limit: ", "token count (", "request (", " tokens ("})};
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

}  // namespace dsh::providers
