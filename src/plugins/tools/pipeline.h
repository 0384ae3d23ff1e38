// One call's way from the model to a logged result, in three stages. Whatever goes wrong becomes the result.
#pragma once

#include "kernel/registry.h"
#include "plugins/tools/tool.h"

namespace dsh {

class Pipeline {
 public:
  Pipeline(const Context& ctx, const Registry<AnyTool>& tools, Agent& agent, const ToolCallBlock& requested, Stop stop)
      : ctx_(ctx),
        tools_(tools),
        requested_(requested),
        call_{agent, requested.id, requested.name, nullptr, std::move(stop)} {}

  // Logs the call; then pre-execute, approval and guards.
  Task<> admit();
  // Syncs the log and runs the body, if the call was admitted. Fails if the log cannot be kept; nothing has run then.
  Task<> execute();
  bool has_result() const { return result_.has_value(); }
  // Post-execute; then logs the result.
  Task<> commit();
  bool concludes_turn() const { return call_.concludes_turn; }

 private:
  Result<Registry<AnyTool>::Found> find_tool() const;
  Result<> parse_arguments();
  Task<> check();
  Task<ToolResult> run_body(Stop stop);
  Task<> review(ToolResult& result);

  const Context& ctx_;
  const Registry<AnyTool>& tools_;
  const ToolCallBlock& requested_;
  ToolCall call_;
  Seq call_seq_ = 0;
  std::optional<ToolResult> result_;
};

}  // namespace dsh
