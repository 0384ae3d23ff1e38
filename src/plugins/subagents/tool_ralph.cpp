// `ralph`: one objective, and a fresh agent for each round. Only the workspace and a short handoff carry over.
#include "base/embedded.h"
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/context/logged_context.h"
#include "plugins/subagents/subagents.h"
#include "plugins/tools/tools.h"

namespace dsh {
namespace {

struct Config {
  std::string provider = "spawn";
  int max_rounds = 64;
  int max_handoff_characters = 16'384;

  void describe(Fields& fields) {
    fields.optional("subagentProvider", provider);
    fields.optional("maxRounds", max_rounds, "The default, and the most that a call may ask for.").at_least(1);
    fields.optional("maxHandoffChars", max_handoff_characters, "A longer handoff is sent back.").at_least(1);
  }
};

struct Args {
  std::string objective;
  std::optional<int> max_rounds;

  void describe(Fields& fields) {
    fields.required("objective", objective, "With how to tell that it is met.");
    fields.optional("maxRounds", max_rounds).at_least(1);
  }
};

struct Outcome {
  struct Ending {
    std::string status = "budget-limited";
    std::string handoff;

    void describe(Fields& fields) {
      fields.required("status", status, "`complete`, `blocked` or `budget-limited`.");
      fields.required("handoff", handoff, "The last round's.");
    }
  };

  std::string run_id;
  int rounds = 0;
  Ending result;

  void describe(Fields& fields) {
    fields.required("runId", run_id);
    fields.required("agentsStarted", rounds);
    fields.required("result", result);
  }
};

Json report_schema(int max_characters) {
  return JsonObject{
      {"type", "object"},
      {"properties", JsonObject{{"status", JsonObject{{"enum", JsonArray{"continue", "complete", "blocked"}}}},
                                {"handoff", JsonObject{{"type", "string"}, {"maxLength", max_characters}}}}},
      {"required", JsonArray{"status", "handoff"}}};
}

Task<Outcome> run(const Config& config, Subagents& subagents, const Args& args, ToolCall& call) {
  const int most = args.max_rounds.value_or(config.max_rounds);
  if (most > config.max_rounds) co_return fail("INVALID_ARGS", "maxRounds may be {} at most", config.max_rounds);
  if (text::trim(args.objective).empty()) co_return fail("INVALID_ARGS", "the objective is empty");
  Outcome outcome{call.id};
  std::string& handoff = outcome.result.handoff;
  while (outcome.rounds < most) {
    const std::string round = fmt::format("Round {} of {}", ++outcome.rounds, most);
    std::string prompt = fmt::format("{}\n\n{}. {}", tagged("objective", "ralph", args.objective), round,
                                     text::trim(embedded_file("config/prompts/ralph-round.md").value_or("")));
    if (!handoff.empty()) prompt += "\n\n" + tagged("handoff", "last round", handoff);
    const ChildResult result = co_await subagents.run(call.agent,
                                                      {.provider = config.provider,
                                                       .label = round,
                                                       .prompt = std::move(prompt),
                                                       .call_id = call.id,
                                                       .output_schema = report_schema(config.max_handoff_characters)},
                                                      call.stop);
    if (const Result<> checked = result.check(); !checked) {
      co_return fail(checked.error().code, "{}{}", checked.error().message,
                     handoff.empty() ? "" : "\n\nThe last handoff:\n" + handoff);
    }
    const Json report = result.output.value_or(Json());
    handoff = string_of(member(report, "handoff"));
    if (const std::string_view status = string_of(member(report, "status")); status != "continue") {
      outcome.result.status = status;
      break;
    }
  }
  co_return outcome;
}

std::string render(const Outcome& outcome) {
  return fmt::format("Ended as {} in round {}, by that round's own account:\n{}", outcome.result.status, outcome.rounds,
                     outcome.result.handoff);
}

Result<> apply(Context& ctx, const Config& config, Subagents& subagents, Tools& tools) {
  DSH_TRY(tools.add(ctx, Tool<Args, Outcome>{.name = "ralph",
                                             .description = "Only if the user asks for it: work toward one objective "
                                                            "in rounds, each by a new agent that gets a short handoff.",
                                             .run = std::bind_front(run, std::cref(config), std::ref(subagents)),
                                             .render = render}));
  return {};
}

}  // namespace

Plugin tool_ralph_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
