// Any tool's over-long text becomes its head and tail, around the path of a file that holds all of it.
#include <algorithm>

#include "kernel/plugin.h"
#include "plugins/spill/capture.h"
#include "plugins/tools/events.h"

namespace dsh {
namespace {

constexpr int note_bytes = 500;
constexpr size_t max_spill_bytes = 64 << 20;

struct Config {
  int max_inline_bytes = 50'000;

  void describe(Fields& fields) {
    fields.optional("maxInlineBytes", max_inline_bytes, "The most text in one tool result.").at_least(2 * note_bytes);
  }
};

size_t text_bytes(const std::vector<ResultBlock>& content) {
  size_t total = 0;
  for (const TextBlock* block : blocks_of<TextBlock>(content)) total += block->text.size();
  return total;
}

void apply(Context& ctx, const Config& config, SpillStore& spill) {
  const auto shorten = [&](PostExecute& event, Next<PostToolDecision> next) -> Task<PostToolDecision> {
    PostToolDecision decision = co_await next();
    const std::vector<ResultBlock>& content = decision.content ? *decision.content : event.result.content;
    // `read` is how a spill file is opened, and has limits of its own.
    if (decision.kind == Review::block || event.call.name == "read" ||
        std::cmp_less_equal(text_bytes(content), config.max_inline_bytes))
      co_return decision;

    Capture capture(static_cast<size_t>(config.max_inline_bytes - note_bytes), max_spill_bytes,
                    [&] { return spill.create(event.call.agent.id(), "result"); });
    capture.add(text_of(content));
    std::vector<ResultBlock> shortened{TextBlock{std::move(capture).finish().text}};
    for (const ImageBlock* image : blocks_of<ImageBlock>(content)) shortened.emplace_back(*image);
    decision.content = std::move(shortened);
    co_return decision;
  };
  // Outermost, so that what another policy removes from a result is not in the file either.
  ctx.on<PostExecute>(shorten, {.prepend = true});
}

}  // namespace

Plugin spill_policy_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
