#include "plugins/compaction/token_meter.h"

#include <algorithm>

#include "kernel/plugin.h"
#include "plugins/agent/per_agent.h"
#include "plugins/commands/commands.h"
#include "plugins/session/sessions.h"

namespace dsh {
namespace {

constexpr int64_t tokens_per_block = 4;
constexpr int64_t pixels_per_token = 750;
constexpr double most_scale = 2;

int64_t estimate_block(const TextBlock& block) { return estimate_tokens(block.text); }
int64_t estimate_block(const ReasoningBlock& block) { return estimate_tokens(block.text); }
int64_t estimate_block(const ToolCallBlock& call) {
  return estimate_tokens(call.name) + estimate_tokens(call.arguments);
}
int64_t estimate_block(const ImageBlock& image) {
  return int64_t{image.attachment.width} * image.attachment.height / pixels_per_token;
}
int64_t estimate_block(const ToolResultBlock& result);

template <class AnyBlock>
int64_t estimate_blocks(const std::vector<AnyBlock>& blocks) {
  int64_t tokens = 0;
  for (const AnyBlock& block : blocks)
    tokens += tokens_per_block + std::visit([](const auto& kind) { return estimate_block(kind); }, block);
  return tokens;
}

int64_t estimate_block(const ToolResultBlock& result) { return estimate_blocks(result.content); }

// The provider's count of the history up to its latest reply, while that history stands.
struct Counted {
  static constexpr std::string_view key = "token-count/1";

  int64_t tokens = 0;
  Seq seq = 0;

  void apply(const SessionEvent& event) {
    if (event.replaces || event.as<logged::RequestContext>()) tokens = 0;
    if (const auto* reply = event.as<logged::AssistantMessage>(); reply && reply->usage && !event.replaces) {
      tokens = reply->usage->total_tokens();
      seq = event.seq;
    }
  }
  void describe(Fields& fields) {
    fields.required("tokens", tokens);
    fields.required("seq", seq);
  }
};

class Meter : public TokenMeter {
 public:
  explicit Meter(Context& ctx) : tallies_(ctx) {}

  Task<ContextUse> measure(Agent& agent) override {
    const Counted counted = *co_await agent.session().view<Counted>();
    const Surface& surface = agent.session().surface();
    Tally& tally = tallies_[agent];
    const int64_t estimate = tally.catch_up(surface);

    int64_t since_count = 0;
    for (size_t index = surface.seqs.size(); counted.tokens > 0 && index > 0 && surface.seqs[index - 1] != counted.seq;)
      since_count += estimate_tokens(*surface.transcript->messages[--index]);
    const double scale =
        static_cast<double>(counted.tokens) / static_cast<double>(std::max<int64_t>(estimate - since_count, 1));
    // A count far below ours comes from a server that cuts the prompt.
    const bool believable = scale >= 1 / most_scale;
    if (counted.tokens > 0) tally.scale = std::clamp(scale, 1.0, most_scale);

    ContextUse use{.window = surface.context ? surface.context->context_window : std::nullopt, .scale = tally.scale};
    use.tokens = believable ? counted.tokens + use.scaled(since_count) : use.scaled(estimate);
    co_return use;
  }

 private:
  struct Tally {
    std::shared_ptr<const RequestHeader> header;
    int64_t header_tokens = 0;
    std::weak_ptr<const Transcript> transcript;
    size_t messages = 0;
    int64_t message_tokens = 0;
    double scale = 1;

    int64_t catch_up(const Surface& surface) {
      if (std::exchange(header, surface.header) != surface.header) header_tokens = estimate_tokens(*header);
      if (std::exchange(transcript, surface.transcript).lock() != surface.transcript) {
        messages = 0;
        message_tokens = 0;
      }
      const auto& all = surface.transcript->messages;
      for (; messages < all.size(); ++messages) message_tokens += estimate_tokens(*all[messages]);
      return header_tokens + message_tokens;
    }
  };

  PerAgent<Tally> tallies_;
};

Result<> apply(Context& ctx, Sessions& sessions, Commands& commands) {
  auto& meter = ctx.provide<TokenMeter, Meter>(ctx);
  sessions.project<Counted>(ctx);
  const auto report = [&meter](CommandCall& call) -> Task<std::string> {
    const ContextUse use = co_await meter.measure(call.agent);
    if (use.window.value_or(0) <= 0) co_return fmt::format("About {} tokens are in use.", use.tokens);
    co_return fmt::format("About {} of {} tokens are in use ({}%).", use.tokens, *use.window,
                          use.tokens * 100 / *use.window);
  };
  DSH_TRY(commands.add(ctx, "context", {"Show how full the context window is.", "", report}));
  return {};
}

}  // namespace

int64_t estimate_tokens(std::string_view text) {
  int64_t quarters = 3;
  for (const char byte : text) {
    const auto code = static_cast<unsigned char>(byte);
    quarters += (code < 0x80 ? 1 : 0) + (code >= 0xC0 ? 4 : 0);
  }
  return quarters / 4;
}

int64_t estimate_tokens(const Message& message) { return estimate_blocks(message.content); }

int64_t estimate_tokens(const RequestHeader& header) {
  return estimate_tokens(header.system) + (header.tools ? estimate_tokens(to_json_text(*header.tools)) : 0);
}

Plugin token_meter_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
