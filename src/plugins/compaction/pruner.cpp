// Cuts the middle out of long tool results, and leaves the whole text in a spill file.
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/compaction/compaction.h"
#include "plugins/compaction/events.h"
#include "plugins/compaction/token_meter.h"
#include "plugins/spill/spill_text.h"

namespace dsh {
namespace {

constexpr int room_for_note = 512;

struct Config {
  int threshold = 8192;
  int head = 4096;
  int tail = 1024;

  void describe(Fields& fields) {
    fields.optional("thresholdChars", threshold, "Longer results are pruned. All three count UTF-8 bytes.").at_least(1);
    fields.optional("headChars", head, "What stays of the start.").at_least(0);
    fields.optional("tailChars", tail, "What stays of the end.").at_least(0);
  }
};

class Pruner : public ToolResultPruner {
 public:
  Pruner(const Context& ctx, const Config& config) : ctx_(ctx), config_(config) {}

  bool prune(Session& session, size_t count) override {
    // Copies, since each replacement makes a new transcript.
    const auto transcript = session.surface().transcript;
    const std::vector<Seq> seqs = session.surface().seqs;
    bool pruned = false;
    for (size_t index = 0; index < count; ++index) {
      const Message& original = *transcript->messages[index];
      const auto results = blocks_of<ToolResultBlock>(original.content);
      if (results.size() != 1 || !is_long(*results.front())) continue;
      Message shorter = original;
      shorter.content = {shortened(*results.front(), session)};
      const Seq seq = seqs[index];
      session.append(logged::CompactionPrune{logged::Shadowed::of({seq}, estimate_tokens(original))});
      session.append(logged::ToolResult{session.progress().at, std::move(shorter)},
                     {std::vector{seq}, Replacement{.start = seq, .end = seq}});
      pruned = true;
    }
    return pruned;
  }

 private:
  // A pruned result must never count as long again.
  bool is_long(const ToolResultBlock& result) const {
    return std::ssize(text_of(result.content)) >
           std::max<int64_t>(config_.threshold, int64_t{config_.head} + config_.tail + room_for_note);
  }

  ToolResultBlock shortened(ToolResultBlock result, const Session& session) const {
    const std::string whole = text_of(result.content);
    const std::string_view head = text::head(whole, static_cast<size_t>(config_.head));
    const std::string_view tail = text::tail(whole, static_cast<size_t>(config_.tail));
    const Result<std::string> path = spill_text(ctx_, session.id(), "pruned", whole);
    std::erase_if(result.content, [](const ResultBlock& block) { return std::holds_alternative<TextBlock>(block); });
    result.content.emplace(result.content.begin(),
                           TextBlock{fmt::format("{}\n[{} bytes were removed here to make room{}]\n{}", head,
                                                 whole.size() - head.size() - tail.size(),
                                                 path ? "; the whole result is in " + *path : "", tail)});
    return result;
  }

  const Context& ctx_;
  const Config& config_;
};

void apply(Context& ctx, const Config& config) { ctx.provide<ToolResultPruner, Pruner>(ctx, config); }

}  // namespace

Plugin compaction_tool_result_pruner_plugin() { return define_plugin<apply>({.finds = {SpillStore::key}}); }

}  // namespace dsh
