// Keeps a request's images within what its provider takes, by replacing the oldest with placeholders in the log.
// That breaks the cached prefix, so each time it frees half of the budget.
#include <algorithm>

#include "kernel/plugin.h"
#include "plugins/agent/events.h"
#include "plugins/llm/llm.h"
#include "plugins/llm/strict_history.h"

namespace dsh {
namespace {

constexpr int payload_too_large = 413;

struct Config {
  int64_t max_images = 100;

  void describe(Fields& fields) { fields.optional("maxImages", max_images, "In one request.").at_least(1); }
};

struct Load {
  int64_t count = 0;
  int64_t bytes = 0;  // In base64.

  void add(const Attachment& image, int sign) {
    count += sign;
    bytes += sign * ((image.bytes + 2) / 3 * 4);
  }
  bool exceeds(const Load& limit) const { return count > limit.count || bytes > limit.bytes; }
  Load half() const { return {count / 2, bytes / 2}; }
};

using Messages = std::span<const std::shared_ptr<const Message>>;

Load load_of(Messages messages) {
  Load load;
  for (const auto& message : messages) {
    for (const Attachment* image : images_of(*message)) load.add(*image, 1);
  }
  return load;
}

// Those since the last reply, which the model has not seen yet.
Messages unseen(Messages messages) {
  const auto reply = std::find_if(messages.rbegin(), messages.rend(),
                                  [](const auto& message) { return message->role == Role::assistant; });
  return {reply.base(), messages.end()};
}

template <class AnyBlock>
void shed_from(std::vector<AnyBlock>& content, Load& load, const Load& limit) {
  for (AnyBlock& block : content) {
    if constexpr (std::is_same_v<AnyBlock, Block>) {
      if (auto* result = std::get_if<ToolResultBlock>(&block)) shed_from(result->content, load, limit);
    }
    if (const auto* image = std::get_if<ImageBlock>(&block); image && load.exceeds(limit)) {
      load.add(image->attachment, -1);
      block = TextBlock{image_placeholder(image->attachment, "there were too many; read it again if you need it")};
    }
  }
}

// What the model has seen goes until `target` is met; what it has not, only until `limit` is.
void shed(Session& session, const Load& target, const Load& limit) {
  const auto messages = session.surface().transcript->messages;
  const std::vector<Seq> seqs = session.surface().seqs;
  const size_t seen = messages.size() - unseen(messages).size();
  Load load = load_of(messages);
  for (size_t index = 0; index < messages.size(); ++index) {
    const Load& bound = index < seen ? target : limit;
    if (!load.exceeds(bound) || images_of(*messages[index]).empty()) continue;
    Message message = *messages[index];
    shed_from(message.content, load, bound);
    const Placement placement{std::vector{seqs[index]}, Replacement{.start = seqs[index], .end = seqs[index]}};
    if (blocks_of<ToolResultBlock>(message.content).empty()) {
      session.append(logged::UserMessage{std::move(message)}, placement);
    } else {
      session.append(logged::ToolResult{session.progress().at, std::move(message)}, placement);
    }
  }
}

Task<> keep_within_budget(const Context& ctx, const Config& config, const Llm& llm, const PreRequest& event) {
  Session& session = event.agent.session();
  // Within a turn, only a new image can tip the balance.
  const bool has_new = load_of(unseen(session.surface().transcript->messages)).count > 0;
  if (event.at.step > 1 && !has_new) co_return;
  const Load load = load_of(session.surface().transcript->messages);
  if (load.count == 0) co_return;
  const CallConfig call = session.surface().header->config;
  const ModelInfo model = co_await llm.model(event.agent.scope(), call.provider, call.model, event.stop);
  if (has_new && !model.takes_images) {
    ctx.notice(
        fmt::format("{}/{} takes no images, so it gets only the name of yours. Change the model, or declare its image "
                    "input in settings.yaml",
                    call.provider, call.model));
  }
  const Load limit{config.max_images, model.max_image_bytes.value_or(load.bytes)};
  if (model.takes_images && load.exceeds(limit)) shed(session, limit.half(), limit);
}

// A gateway may take far less than its provider does.
Task<ErrorAction> shed_if_too_large(RequestError& event, Next<ErrorAction> next) {
  if (event.failure.status != payload_too_large) co_return co_await next();
  Session& session = event.agent.session();
  const Load load = load_of(session.surface().transcript->messages);
  if (load.count == 0) co_return co_await next();
  shed(session, load.half(), load.half());
  co_return {Recovery::retry};
}

void apply(Context& ctx, const Config& config, Llm& llm) {
  ctx.on<PreRequest>([&](const PreRequest& event) { return keep_within_budget(ctx, config, llm, event); });
  ctx.on<RequestError>(shed_if_too_large);
}

}  // namespace

Plugin image_budget_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
