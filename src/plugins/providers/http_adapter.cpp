#include "plugins/providers/http_adapter.h"

#include "plugins/providers/conversation.h"
#include "plugins/providers/known_models.h"
#include "plugins/providers/stream_reader.h"

namespace dsh::providers {
namespace {

constexpr Millis wait_for_usage{2000};  // After the finish reason, on a connection that stays open.
constexpr int max_mends = 4;

const Protocol& protocol_of(const Route& route) {
  if (route.api == Api::messages) return messages_protocol;
  return route.api == Api::responses ? responses_protocol : chat_protocol;
}

// A model of which nothing is known is told only what was asked for this very request.
std::optional<Efforts::Level> effort_for(const CallConfig& call, const Route& route, const ModelProfile& model) {
  if (!model.efforts) return call.reasoning_effort.transform(Efforts::standard);
  const std::optional<Effort> wanted = call.reasoning_effort ? call.reasoning_effort : route.reasoning;
  return wanted ? model.efforts->nearest(*wanted) : std::nullopt;
}

// One request, and what its outcome teaches.
struct Exchange {
  const LlmRequest& request;
  const Endpoint& endpoint;
  KnownModel& model;
  Conversation& conversation;
  int64_t weight = 0;
  std::optional<int64_t> max_tokens;

  void choose_output_limit(const Protocol& protocol) {
    // Hosted services count a limit against the account's rate and credit, so none is sent without a reason.
    const std::optional<int64_t> asked = request.header->config.max_tokens;
    const bool by_route = endpoint.route().always_limits_output;
    if (!asked && !by_route && !model.limit_is_configured && !protocol.needs_output_limit) return;
    const int64_t most = *model.profile->max_tokens;
    const int64_t wanted = by_route ? asked.value_or(most) : std::min(asked.value_or(most), most);
    max_tokens = std::min(wanted, conversation.room(weight, model.window()));
  }

  // If the input fits and only the reserved output does not, the next try can ask for less.
  void learn_from_overflow(Failure& failure) const {
    const auto [window, input_tokens] = parse_overflow(failure.error.message);
    if (input_tokens) conversation.note_count(weight, *input_tokens);
    // Without a figure, the window is at least known to be smaller than this request.
    model.learned_window =
        window.value_or(std::min(model.window(), conversation.most_tokens(weight) + max_tokens.value_or(0)));
    const int64_t room = window && input_tokens ? *window - *input_tokens : 0;
    if (room < Conversation::least_output_tokens || room >= max_tokens.value_or(0)) return;
    failure.error = {"OUTPUT_LIMIT",
                     fmt::format("the model's window has room for {} output tokens, not {}", room, *max_tokens)};
    failure.retry_after_ms = 0;
  }

  // Returns whether to send it again at once. A step shows its own retries, where they tell the user something.
  bool learn_from(Failure& failure, bool was_alternating) const {
    const std::string& complaint = failure.error.message;
    if (failure.error.code == "CONTEXT_WINDOW_EXCEEDED") {
      learn_from_overflow(failure);
      return failure.error.code == "OUTPUT_LIMIT" && !request.session;
    }
    if (demands_alternation(complaint) && !was_alternating) {
      model.alternating = true;
      failure = {{"ROLE_ORDER", "the model's chat template needs roles to alternate"}, failure.status, 0};
      return !request.session;
    }
    if (failure.error.code != "INVALID_REQUEST") return false;
    // A signature is tied to the account and to all that came before it, which a compaction changes.
    if (refuses_sealed_reasoning(complaint)) return conversation.drop_seals();
    return refuses_summaries(complaint) && std::exchange(model.summaries, false);
  }

  void count_tokens(const Context& ctx, int64_t tokens) const {
    if (!Conversation::seems_cut(weight, tokens)) {
      conversation.note_count(weight, tokens);
    } else if (tokens > 0 && !endpoint.route().hosted && conversation.first_cut()) {
      ctx.notice(fmt::format(
          "the server counted {} tokens in a prompt of about {}, so it is probably cutting the prompt. Raise its "
          "context size: OLLAMA_CONTEXT_LENGTH or num_ctx for Ollama, --ctx-size for llama.cpp, --max-model-len for "
          "vLLM. If that is large enough, the model's chat template is leaving out the tools.",
          tokens, weight / 4));
    }
  }
};

Task<FinishReason> transfer(const Endpoint& endpoint, std::vector<std::string_view> body, ReplyWriter& reply,
                            Stop stop) {
  const Protocol& protocol = protocol_of(endpoint.route());
  const RequestLimits& limits = endpoint.route().limits;
  // Keep-alives satisfy the idle limit for ever, so content has a limit of its own.
  Canceller stalled(stop);
  stalled.cancel_after(Millis(limits.progress_ms));
  const std::unique_ptr<StreamReader> reader = protocol.reader(reply);
  reader->hide(endpoint.secrets());
  const auto read = [&](const HttpResponse& response, std::string_view bytes) {
    const auto before = std::pair(reader->progress(), reader->has_finish_reason());
    Result<Reading> reading = reader->read(response, bytes);
    if (std::pair(reader->progress(), reader->has_finish_reason()) != before)
      stalled.cancel_after(reader->has_finish_reason() ? wait_for_usage : Millis(limits.progress_ms));
    return reading;
  };
  HttpRequest request{
      .headers = {"accept: text/event-stream"}, .body = std::move(body), .idle_limit = Millis(limits.idle_ms)};
  Result<HttpResponse> response =
      co_await attempt(endpoint.send(std::string(protocol.path), std::move(request), read, stalled.token()));
  if (stalled.timed_out()) response = fail("TIMEOUT", "the server sent no content for {} ms", limits.progress_ms);
  co_return reader->conclude(response);
}

class HttpAdapter : public LlmAdapter {
 public:
  HttpAdapter(Context& ctx, RouteSource route, Credentials& credentials, const Launch& launch)
      : ctx_(ctx), route_(std::move(route)), credentials_(credentials), launch_(launch) {}

  Task<std::string> check() override { co_return (co_await connect(route_())).description(); }
  Task<ModelInfo> model(std::string id, Stop stop) override {
    co_return (co_await find_model(route_(), std::move(id), std::move(stop)))->info();
  }
  Task<std::vector<ModelInfo>> models(Stop stop) override {
    const Endpoint endpoint = co_await connect(route_());
    co_return co_await KnownModels::list(endpoint, std::move(stop));
  }
  std::string credential_name() override { return route_()->api_key_env; }
  RetryPolicy retry_policy() override { return route_()->limits.retry_policy; }

  Task<FinishReason> stream(const LlmRequest& request, ReplyWriter& reply) override {
    const auto route = route_();
    const CallConfig& call = request.header->config;
    const Endpoint endpoint = co_await connect(route);
    KnownModel& model = *co_await find_model(route, call.model, request.stop);

    // Taken out while its bytes are being sent, so that another request on this history cannot move them.
    std::any cache = std::exchange(request.history->encoded, {});
    const Finally put_back([&] { request.history->encoded = std::move(cache); });
    Exchange exchange{request, endpoint, model, Conversation::kept_in(cache)};

    for (int mends = 0;; ++mends) {
      const Target target{route, model.profile, effort_for(call, *route, *model.profile), model.alternating,
                          model.summaries};
      FinishReason reason = co_await send(exchange, target, reply);
      if (!reason.failure) co_return co_await accept(exchange, reply.so_far(), std::move(reason));
      const bool mended = exchange.learn_from(*reason.failure, target.alternating);
      if (!mended || mends == max_mends || !reply.so_far().content.empty()) co_return reason;
    }
  }

 private:
  Task<Endpoint> connect(std::shared_ptr<const Route> route) {
    return Endpoint::open(std::move(route), credentials_, http_, launch_.version);
  }

  Task<KnownModel*> find_model(const std::shared_ptr<const Route>& route, std::string id, Stop stop) {
    return models_.find(route, std::move(id), [this, route] { return connect(route); }, std::move(stop));
  }

  Task<FinishReason> send(Exchange& exchange, const Target& target, ReplyWriter& reply) {
    const Protocol& protocol = protocol_of(*target.route);
    const Transcript& transcript = *exchange.request.history;
    const auto head = head_for(exchange.request.header, target);
    auto [shared, own] = co_await exchange.conversation.update(ctx_, protocol, target, transcript);
    if (std::string_view& first = shared.empty() ? own : shared; head->ends_with('[') && !first.empty())
      first.remove_prefix(1);
    exchange.weight = std::ssize(*head) + exchange.conversation.weight();
    exchange.choose_output_limit(protocol);
    const std::string first_id = transcript.messages.empty() ? "" : transcript.messages[0]->id;
    const std::string last = to_json_text(Json(protocol.tail({exchange.max_tokens, first_id}, target)));
    const std::string tail = (last == "{}" ? "]" : "],") + last.substr(1);
    co_return co_await transfer(exchange.endpoint, {*head, shared, own, tail}, reply, exchange.request.stop);
  }

  Result<FinishReason> accept(const Exchange& exchange, const Reply& reply, FinishReason reason) const {
    exchange.model.note_reply();
    if (reply.usage) exchange.count_tokens(ctx_, reply.usage->prompt_tokens());
    if (exchange.request.header->tools && blocks_of<ToolCallBlock>(reply.content).empty() &&
        has_tool_markup(text_of(reply.content))) {
      return fail("TOOL_MARKUP", "the model wrote a tool call as plain text instead of making it");
    }
    return reason;
  }

  // Sessions share their header, so one entry serves them all.
  std::shared_ptr<const std::string> head_for(const std::shared_ptr<const RequestHeader>& header,
                                              const Target& target) {
    if (header != head_header_ || target != head_target_) {
      head_ = std::make_shared<std::string>(protocol_of(*target.route).head(*header, target));
      head_header_ = header;
      head_target_ = target;
    }
    return head_;
  }

  Context& ctx_;
  RouteSource route_;
  Credentials& credentials_;
  const Launch& launch_;
  HttpClient http_;
  KnownModels models_;
  std::shared_ptr<const RequestHeader> head_header_;
  Target head_target_;
  std::shared_ptr<const std::string> head_;
};

}  // namespace

Result<> add_route(Context& ctx, Llm& llm, Credentials& credentials, const Launch& launch, std::string name,
                   RouteSource route) {
  DSH_TRY(llm.add_adapter(ctx, std::move(name), ctx.own<HttpAdapter>(ctx, std::move(route), credentials, launch)));
  return {};
}

}  // namespace dsh::providers
