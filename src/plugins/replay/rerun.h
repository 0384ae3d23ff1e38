// Runs a log's tool calls again, through today's tools, and compares the results. No model takes part.
#pragma once

#include "plugins/sandbox/policy.h"
#include "plugins/tools/tools.h"

namespace dsh {

enum class Verdict : uint8_t { same, different, skipped };
constexpr auto names_of(Verdict /*tag*/) { return std::to_array<std::string_view>({"same", "different", "skipped"}); }

struct CallReport {
  StepId at;
  ToolCallBlock call;
  Verdict verdict = Verdict::skipped;
  std::string reason;  // Why it was skipped.
  // Each result's text, after its error code if it has one.
  std::string recorded;
  std::string now;

  void describe(Fields& fields) {
    at.describe(fields);
    call.describe(fields);
    fields.required("verdict", verdict);
    fields.sparse("reason", reason);
    fields.sparse("recorded", recorded);
    fields.sparse("now", now);
  }
};

struct Rerun {
  SessionLog& log;
  std::function<bool(std::string_view tool)> may_run;
  std::function<Result<>(const CallReport&)> on_call;
};

// `agent` is new, and works in the folder that stands in for the log's own. Fails with DAMAGED after the valid part.
Task<> rerun_calls(Rerun rerun, Agent& agent, Tools& tools, SandboxPolicy& policies, Stop stop);

}  // namespace dsh
