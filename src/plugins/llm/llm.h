// The `llm` seam: adapters register by provider id, and every model request passes through here.
#pragma once

#include "kernel/registry.h"
#include "plugins/llm/reply.h"
#include "plugins/llm/request.h"
#include "plugins/llm/retry_policy.h"

namespace dsh {

class Session;

// Also the `llm/stream` event. A listener can wrap `on_chunk`, or answer in the adapter's place.
struct LlmRequest {
  static constexpr std::string_view name = "llm/stream";
  using Mode = Waterfall<Reply>;

  std::shared_ptr<const RequestHeader> header;
  std::shared_ptr<const Transcript> history;
  Session* session = nullptr;  // Set when the request is a step of that session, and so must follow from its log.
  ChunkSink on_chunk = [](Chunk&&) {};
  Stop stop;

  void describe(Fields& fields) {
    fields.required("header", header);
    fields.required("history", history);
  }
};

// After all `llm/stream` listeners and just before the adapter. A failure keeps the request from being sent.
struct LlmDispatch {
  static constexpr std::string_view name = "llm/dispatch";
  using Mode = Serial;

  LlmRequest& request;

  void describe(Fields& fields) { request.describe(fields); }
};

struct ModelInfo {
  std::string id;
  std::string name;
  std::optional<int64_t> context_window;
  std::optional<int64_t> max_tokens;
  bool takes_images = false;
  std::optional<int64_t> max_image_bytes;  // For all of a request's images, in base64.

  void describe(Fields& fields) {
    fields.required("id", id);
    fields.sparse("name", name);
    fields.optional("contextWindow", context_window);
    fields.optional("maxTokens", max_tokens);
    fields.required("takesImages", takes_images);
  }
};

class LlmAdapter {
 public:
  virtual ~LlmAdapter() = default;

  // Must end soon after `request.stop` fires. A plain failure of the task counts as a failed reply.
  virtual Task<FinishReason> stream(const LlmRequest& request, ReplyWriter& reply) = 0;
  // Says where requests would go, or fails with what the user must set up first. Sends nothing.
  virtual Task<std::string> check() = 0;
  // Asked before each request, so whatever it learns from a server must be remembered.
  virtual Task<ModelInfo> model(std::string id, Stop /*stop*/) { co_return {std::move(id)}; }
  virtual Task<std::vector<ModelInfo>> models(Stop /*stop*/) { co_return {}; }
  virtual RetryPolicy retry_policy() { return {}; }
  // The name of the credential that it sends, if any.
  virtual std::string credential_name() { return {}; }
};

class Llm {
 public:
  static constexpr std::string_view key = "llm";
  // An adapter of this name answers for every provider.
  static constexpr std::string_view every_provider = "*";

  Result<Effect> add_adapter(Context& ctx, std::string provider, LlmAdapter& adapter) {
    return adapters_.add(ctx, std::move(provider), &adapter);
  }

  bool has_provider(const Scope& scope, std::string_view provider) const {
    return adapters_.find(scope, provider) != nullptr;
  }
  // Valid until the next suspension. Fails with UNKNOWN_PROVIDER.
  Result<LlmAdapter*> adapter(const Scope& scope, std::string_view provider) const;
  std::vector<std::string> providers(const Scope& scope) const;
  Task<std::string> check(const Scope& scope, std::string provider) const;
  Task<ModelInfo> model(const Scope& scope, std::string provider, std::string id, Stop stop) const;
  Task<std::vector<ModelInfo>> models(const Scope& scope, std::string provider, Stop stop) const;
  // Fails if `name` is a route with no id, which would be taken for a model of another provider.
  Result<> check_model_name(const Scope& scope, std::string_view name) const;
  // `config` with the model that a person has named, as ID or PROVIDER/ID.
  CallConfig with_model(const Scope& scope, CallConfig config, std::string_view name) const;

  // Never fails: a failure or a cancellation is the reply's reason.
  Task<Reply> stream(const Scope& scope, LlmRequest request) const;

 private:
  Result<Registry<LlmAdapter*>::Found> route(const Scope& scope, std::string_view provider) const;
  Task<FinishReason> dispatch(const Scope& scope, LlmRequest& request, ReplyWriter& reply) const;

  Registry<LlmAdapter*> adapters_{"provider"};
};

}  // namespace dsh
