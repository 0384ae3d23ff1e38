// The `deepseek-official` provider: DeepSeek, or any Chat Completions server at DEEPSEEK_BASE_URL.
#include <algorithm>

#include "base/os/system.h"
#include "base/text.h"
#include "kernel/launch.h"
#include "kernel/plugin.h"
#include "plugins/credentials/credentials.h"
#include "plugins/deepseek/chat_errors.h"
#include "plugins/deepseek/chat_request.h"
#include "plugins/deepseek/chat_stream.h"
#include "plugins/deepseek/config.h"
#include "plugins/llm/llm.h"
#include "plugins/settings/settings.h"

namespace dsh {
namespace {

using deepseek::Config;
using deepseek::Model;

constexpr std::string_view official_url = "https://api.deepseek.com";
// Text runs at three to five bytes a token, and hardly ever at eight.
constexpr int64_t fewest_bytes_per_token = 3;
constexpr int64_t most_bytes_per_token = 8;
constexpr int64_t least_output_tokens = 256;
constexpr int64_t useful_outputs_per_window = 8;

constexpr Millis wait_for_usage{2000};  // After the finish reason, on a connection that stays open.

// What one conversation keeps from request to request.
struct Conversation {
  chat::EncodedHistory history;
  int64_t counted_bytes = 0;  // The size of the last request for which the server gave a token count.
  int64_t counted_tokens = 0;
  bool told_of_cut = false;

  int64_t estimate_tokens(int64_t bytes, int64_t bytes_per_token) const {
    return counted_tokens + (bytes - counted_bytes) / bytes_per_token;
  }
};

std::string base_url_of(const Config& config) {
  std::string url(text::trim(config.base_url.empty() ? os::env("DEEPSEEK_BASE_URL").value_or(std::string(official_url))
                                                     : config.base_url));
  while (url.ends_with('/')) url.pop_back();
  return url;
}

std::string without_password(const std::string& url) {
  const size_t host = url.contains("//") ? url.find("//") + 2 : 0;
  const size_t at = url.rfind('@', url.find('/', host));
  return at == std::string::npos || at < host ? url : url.substr(0, host) + url.substr(at + 1);
}

Model limits_of(const Config& config, std::string_view model) {
  const auto listed = std::ranges::find(config.models, model, &Model::id);
  return listed == config.models.end() ? Model() : *listed;
}

class Adapter : public LlmAdapter {
 public:
  Adapter(Context& ctx, Setting<Config> config, Credentials& credentials, const Launch& launch)
      : ctx_(ctx), config_(std::move(config)), credentials_(credentials), launch_(launch) {}

  Task<std::string> check() override {
    const auto config = config_.get();
    const std::string endpoint = without_password(base_url_of(*config));
    const Result<Credential> key = co_await attempt(find_key(*config));
    if (!key) co_return fail(key.error().code, "{}\nThe endpoint is {}", key.error().message, endpoint);
    co_return fmt::format("{}, with {} from {}", endpoint, config->api_key_env, key->source);
  }

  Task<ModelInfo> model(std::string id, Stop /*stop*/) override {
    co_return {.id = id, .context_window = window_of(*config_.get(), id)};
  }
  RetryPolicy retry_policy() override { return config_.get()->retry_policy; }

  Task<FinishReason> stream(const LlmRequest& request, ReplyWriter& reply) override {
    const auto config = config_.get();
    const CallConfig& call = request.header->config;
    const Effort effort = call.reasoning_effort.value_or(
        config->thinking == deepseek::Thinking::disabled ? Effort::off : config->reasoning_effort);
    const Credential key = co_await find_key(*config);

    // Taken out while its bytes are being sent, so that another request on this history cannot move them.
    std::any cache = std::exchange(request.history->encoded, {});
    const Finally put_back([&] { request.history->encoded = std::move(cache); });
    auto* conversation = std::any_cast<Conversation>(&cache);
    const chat::Dialect dialect{call.provider, effort != Effort::off, alternating_models_.contains(call.model)};
    if (!conversation || conversation->history.dialect() != dialect) {
      conversation = &cache.emplace<Conversation>(chat::EncodedHistory(dialect));
    }

    const auto head = head_for(request.header, effort);
    std::string_view messages = conversation->history.update(*request.history);
    if (head->ends_with('[') && !messages.empty()) messages.remove_prefix(1);
    const auto bytes = static_cast<int64_t>(head->size() + messages.size());
    const int64_t max_tokens = output_limit(*config, call, *conversation, bytes);
    const std::string tail = chat::encode_tail(max_tokens);

    FinishReason reason = co_await send(*config, key.secret, {*head, messages, tail}, reply, request.stop);
    if (reason.failure) {
      learn_from_overflow(*reason.failure, call.model, max_tokens, bytes, *conversation);
      if (chat::demands_alternation(reason.failure->error.message) && alternating_models_.insert(call.model).second) {
        reason.failure =
            Failure{{"ROLE_ORDER", "the model's chat template needs roles to alternate"}, reason.failure->status, 0};
      }
      co_return reason;
    }
    if (const auto& usage = reply.so_far().usage) count_tokens(*config, *usage, bytes, *conversation);
    const std::vector<Block>& content = reply.so_far().content;
    if (request.header->tools && blocks_of<ToolCallBlock>(content).empty() && chat::has_tool_markup(text_of(content))) {
      co_return fail("TOOL_MARKUP", "the model wrote a tool call as plain text instead of making it");
    }
    co_return reason;
  }

 private:
  Task<Credential> find_key(const Config& config) {
    if (const std::string url = base_url_of(config); !url.starts_with("https://") && !url.starts_with("http://")) {
      co_return fail("BAD_ENDPOINT", "the base URL \"{}\" must start with https:// or http://", without_password(url));
    }
    Credential key = co_await credentials_.resolve(config.api_key_env);
    if (!std::ranges::all_of(key.secret, [](char letter) { return letter > ' ' && letter <= '~'; })) {
      co_return fail("INVALID_CREDENTIAL", "{} from {} holds a space, line break or other character that no key has",
                     config.api_key_env, key.source);
    }
    co_return key;
  }

  // Sessions share their header, so one entry serves them all.
  std::shared_ptr<const std::string> head_for(const std::shared_ptr<const RequestHeader>& header, Effort effort) {
    if (header != head_header_ || effort != head_effort_) {
      head_ = std::make_shared<std::string>(chat::encode_head(*header, effort));
      head_header_ = header;
      head_effort_ = effort;
    }
    return head_;
  }

  int64_t window_of(const Config& config, std::string_view model) const {
    const auto learned = learned_windows_.find(model);
    return learned != learned_windows_.end()
               ? learned->second
               : limits_of(config, model).context_window.value_or(config.default_context_window);
  }

  int64_t output_limit(const Config& config, const CallConfig& call, const Conversation& conversation,
                       int64_t bytes) const {
    const int64_t wanted =
        call.max_tokens.value_or(limits_of(config, call.model).max_tokens.value_or(config.max_tokens));
    const int64_t window = window_of(config, call.model);
    const int64_t sure_room = window - conversation.estimate_tokens(bytes, fewest_bytes_per_token);
    // Caution alone must not starve the reply, as it would after each resume of a long session. If the room is not
    // there, the server's refusal says how much is.
    const int64_t possible_room = window - conversation.estimate_tokens(bytes, most_bytes_per_token);
    const int64_t useful = std::min(possible_room, window / useful_outputs_per_window);
    return std::min(wanted, std::max({sure_room, useful, least_output_tokens}));
  }

  // If the input fits and only the reserved output does not, the next try can ask for less.
  void learn_from_overflow(Failure& failure, const std::string& model, int64_t max_tokens, int64_t bytes,
                           Conversation& conversation) {
    const auto overflow = chat::parse_overflow(failure.error.message);
    if (!overflow) return;
    learned_windows_[model] = overflow->window;
    conversation.counted_bytes = bytes;
    conversation.counted_tokens = overflow->input_tokens;
    const int64_t room = overflow->window - overflow->input_tokens;
    if (room < least_output_tokens || room >= max_tokens) return;
    failure.error = {"OUTPUT_LIMIT",
                     fmt::format("the model's window has room for {} output tokens, not {}", room, max_tokens)};
    failure.retry_after_ms = 0;
  }

  void count_tokens(const Config& config, const Usage& usage, int64_t bytes, Conversation& conversation) {
    const int64_t tokens = usage.input_tokens + usage.cache_read_tokens;
    if (tokens >= bytes / most_bytes_per_token) {
      conversation.counted_bytes = bytes;
      conversation.counted_tokens = tokens;
    } else if (tokens > 0 && base_url_of(config) != official_url && !std::exchange(conversation.told_of_cut, true)) {
      ctx_.notice(fmt::format(
          "the server counted {} tokens in a prompt of about {}, so it is probably cutting the prompt. Raise its "
          "context size: OLLAMA_CONTEXT_LENGTH or num_ctx for Ollama, --ctx-size for llama.cpp, --max-model-len for "
          "vLLM. If that is large enough, the model's chat template is leaving out the tools.",
          tokens, bytes / 4));
    }
  }

  Task<FinishReason> send(const Config& config, std::string key, std::vector<std::string_view> body, ReplyWriter& reply,
                          Stop stop) {
    const std::string url = base_url_of(config) + "/chat/completions";
    HttpRequest request{
        .url = url,
        .headers = {"Authorization: Bearer " + key, "Content-Type: application/json", "Accept: text/event-stream",
                    fmt::format("User-Agent: dsh-cpp/{}", launch_.version)},
        .body = std::move(body),
        .idle_limit = Millis(config.stream_idle_timeout_ms)};
    // Keep-alives satisfy the idle limit for ever, so content has a limit of its own.
    const Millis progress_limit(config.stream_progress_timeout_ms);
    Canceller stalled(stop);
    stalled.cancel_after(progress_limit);
    chat::StreamReader reader(reply, key);
    const auto read = [&](const HttpResponse& response, std::string_view bytes) {
      const size_t before = reply.bytes_written();
      const bool was_finished = reader.has_finish_reason();
      Result<Reading> reading = reader.read(response, bytes);
      if (reply.bytes_written() > before || reader.has_finish_reason() != was_finished) {
        stalled.cancel_after(reader.has_finish_reason() ? wait_for_usage : progress_limit);
      }
      return reading;
    };
    Result<HttpResponse> transfer = co_await attempt(http_.send(std::move(request), read, stalled.token()));
    if (stalled.timed_out()) transfer = fail("TIMEOUT", "the server sent no content for {} ms", progress_limit.count());
    if (!transfer) transfer.error().message = fmt::format("{}: {}", without_password(url), transfer.error().message);
    co_return reader.conclude(transfer);
  }

  Context& ctx_;
  Setting<Config> config_;
  Credentials& credentials_;
  const Launch& launch_;
  HttpClient http_;
  StringMap<int64_t> learned_windows_;
  std::unordered_set<std::string> alternating_models_;
  std::shared_ptr<const RequestHeader> head_header_;
  Effort head_effort_ = Effort::off;
  std::shared_ptr<const std::string> head_;
};

Result<> apply(Context& ctx, const Config& /*config*/, Llm& llm, Settings& settings, Credentials& credentials,
               Launch& launch) {
  auto& adapter =
      ctx.own<Adapter>(ctx, DSH_TRY(Setting<Config>::bind(ctx, settings, "llm-deepseek")), credentials, launch);
  DSH_TRY(llm.add_adapter(ctx, "deepseek-official", adapter));
  return {};
}

}  // namespace

Plugin llm_deepseek_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
