// `/compact [focus]`
#include "kernel/plugin.h"
#include "plugins/commands/commands.h"
#include "plugins/compaction/compaction.h"

namespace dsh {
namespace {

Result<> apply(Context& ctx, Commands& commands, Compaction& compaction) {
  const auto run = [&compaction](CommandCall& call) -> Task<std::string> {
    const CompactionResult result = co_await compaction.compact(call.agent, call.args, call.id, call.stop);
    co_return fmt::format("Summarised {} messages: about {} tokens are now in use, where there were {}.",
                          result.messages, result.tokens_after, result.tokens_before);
  };
  DSH_TRY(commands.add(ctx, "compact", {"Replace the history by a summary.", "[focus]", run}));
  return {};
}

}  // namespace

Plugin command_compact_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
