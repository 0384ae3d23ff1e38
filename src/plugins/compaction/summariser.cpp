#include "plugins/compaction/summariser.h"

#include "base/embedded.h"
#include "base/text.h"
#include "plugins/agent/retry.h"
#include "plugins/context/logged_context.h"

namespace dsh::compaction {
namespace {

constexpr size_t smallest_piece_bytes = 2048;
constexpr size_t most_pieces = 64;
// Half of the window, for text of three bytes a token. The rest is for the notes so far, and the new ones.
constexpr double piece_bytes_per_window_token = 1.5;

bool overflowed(const Error& error) { return error.code == "CONTEXT_WINDOW_EXCEEDED"; }

Result<std::string> notes_in(const Reply& reply) {
  std::string notes(text::trim(text_of(reply.content)));
  if (notes.empty() || !blocks_of<ToolCallBlock>(reply.content).empty())
    return fail("NO_SUMMARY", "the model did not answer with a summary");
  return notes;
}

void add_usage(Usage& sum, const Usage& part) {
  for (const auto member : {&Usage::input_tokens, &Usage::output_tokens, &Usage::cache_read_tokens,
                            &Usage::cache_write_tokens, &Usage::reasoning_tokens}) {
    sum.*member += part.*member;
  }
}

}  // namespace

Task<std::string> Summariser::write() {
  const CallConfig& own = agent_.session().surface().header->config;
  const bool same_model = own.provider == order_.model.provider && own.model == order_.model.model;
  if (same_model && order_.tokens + order_.model.max_tokens.value_or(0) < order_.window) {
    Result<std::string> notes = co_await attempt(continuing());
    if (notes || !(overflowed(notes.error()) || notes.error().code == "NO_SUMMARY"))
      co_return co_await std::move(notes);
  }
  co_return co_await in_pieces();
}

std::string Summariser::instruction() const {
  std::string text(embedded_file("config/prompts/summarise.md").value_or(""));
  text += fmt::format("Stay under {} words.", order_.model.max_tokens.value_or(0) / 4);
  if (!order_.focus.empty()) text += "\nThe user wants this kept in full detail: " + order_.focus;
  return text;
}

// With the session's own prompt, tools and messages, all of which the provider has cached.
Task<std::string> Summariser::continuing() {
  RequestHeader header = *agent_.session().surface().header;
  header.config.max_tokens = order_.model.max_tokens;
  const Reply reply = co_await ask(std::move(header), order_.span, instruction());
  // The open work comes last in the notes, so a cut would lose what matters most.
  if (reply.reason.kind == FinishKind::max_tokens) co_return fail("NO_SUMMARY", "the summary was cut off");
  co_return co_await notes_in(reply);
}

// Each request gets the notes so far and the next piece, as plain text and with no tools.
Task<std::string> Summariser::in_pieces() {
  RequestHeader header{.config = order_.model,
                       .system = "You keep notes on a coding agent's work, as if you were that agent."};
  header.config.reasoning_effort = Effort::off;
  const std::string whole = as_plain_text(order_.span);
  auto piece_bytes = std::max(smallest_piece_bytes,
                              static_cast<size_t>(static_cast<double>(order_.window) * piece_bytes_per_window_token));
  std::string notes;
  for (std::string_view rest = whole; !rest.empty();) {
    if (piece_bytes < smallest_piece_bytes || rest.size() / piece_bytes > most_pieces)
      co_return fail("NO_SUMMARY", "the model's window is too small to summarise this much");
    const std::string_view piece = text::head(rest, piece_bytes);
    std::string question = notes.empty() ? "" : tagged("notes", "on what came before", notes) + "\n\n";
    question += fmt::format("{}\n\n{}", tagged("conversation", "so far", piece), instruction());
    const Result<Reply> reply = co_await attempt(ask(header, {}, std::move(question)));
    if (!reply && overflowed(reply.error())) {
      piece_bytes = piece.size() / 2;
      continue;
    }
    notes = co_await notes_in(co_await reply);
    rest.remove_prefix(piece.size());
  }
  co_return notes;
}

Task<Reply> Summariser::ask(RequestHeader header, Span history, std::string question) {
  auto transcript = std::make_shared<Transcript>(std::vector(history.begin(), history.end()));
  transcript->messages.push_back(
      std::make_shared<Message>(Message::from_plugin("compact", "notice", std::move(question))));
  const LlmRequest request{
      .header = std::make_shared<RequestHeader>(std::move(header)), .history = transcript, .stop = stop_};
  for (int retries = 0;; ++retries) {
    Reply reply = co_await llm_.stream(agent_.scope(), request);
    if (reply.usage) add_usage(usage_ ? *usage_ : usage_.emplace(), *reply.usage);
    if (stop_.stop_requested()) co_return aborted();
    if (!reply.reason.failure) co_return reply;

    const Failure& failure = *reply.reason.failure;
    const RetryPolicy policy = (co_await llm_.adapter(agent_.scope(), order_.model.provider))->retry_policy();
    if (failure.error.code == "TOOL_MARKUP" || failure.error.code == "EMPTY_RESPONSE")
      co_return fail("NO_SUMMARY", "{}", failure.error.message);
    if (retries >= order_.retries || std::ranges::count(policy.retryable_codes, failure.error.code) == 0 ||
        failure.retry_after_ms > policy.max_retry_after_ms) {
      co_return Failed(failure.error);
    }
    co_await sleep_for(Millis(failure.retry_after_ms.value_or(backoff_ms(policy.backoff, retries))), stop_);
  }
}

}  // namespace dsh::compaction
