// Tells a model that keeps making the same call that it does. It never refuses one.
#include <fnmatch.h>

#include <algorithm>

#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/agent/events.h"
#include "plugins/tools/events.h"

namespace dsh {
namespace {

struct Config {
  std::vector<int> thresholds{3, 5, 8};
  std::vector<std::string> include;
  std::vector<std::string> exclude;
  int preview_characters = 500;

  void describe(Fields& fields) {
    fields.optional("thresholds", thresholds, "The numbers of identical calls in a row that draw a reminder.");
    fields.sparse("include", include, "Patterns of the tool names to watch; all by default.");
    fields.sparse("exclude", exclude, "Patterns of tool names that neither count nor break a run.");
    fields.optional("argumentsPreviewChars", preview_characters, "Quoted of the arguments.").at_least(1);
  }

  Checked find_mismatch() const {
    if (!thresholds.empty() && std::ranges::min(thresholds) >= 2) return {};
    return Mismatch{"thresholds", "give at least one number, and none below 2"};
  }

  bool watches(const std::string& name) const {
    const auto matches = [&](const std::string& pattern) { return fnmatch(pattern.c_str(), name.c_str(), 0) == 0; };
    return (include.empty() || std::ranges::any_of(include, matches)) && std::ranges::none_of(exclude, matches);
  }
};

struct Streak {
  std::string name;
  Json arguments;
  int count = 0;
  StepId counted_in;
};

std::string reminder(const Config& config, const Streak& streak) {
  const std::string arguments = to_json_text(streak.arguments);
  const std::string_view shown = text::first_characters(arguments, static_cast<size_t>(config.preview_characters));
  return fmt::format(
      "You have called {} {} times in a row with the same arguments: {}{}\nUnless you are waiting for something to "
      "change, another try will give the same result. Use what you have, try another way, or say what blocks you.",
      streak.name, streak.count, shown, shown.size() < arguments.size() ? "…" : "");
}

Result<> apply(Context& ctx, const Config& config) {
  auto& streaks = ctx.own<StringMap<Streak>>();
  ctx.on<PostExecute>([&](PostExecute& event, Next<PostToolDecision> next) -> Task<PostToolDecision> {
    PostToolDecision decision = co_await next();
    const ToolCall& call = event.call;
    if (!config.watches(call.name) || call.stop.stop_requested()) co_return decision;
    Streak& streak = streaks[call.agent.id()];
    if (streak.name != call.name || streak.arguments != call.arguments) streak = {call.name, call.arguments};
    // Within one reply the model has seen no result yet, so it is not going round in circles.
    const StepId at = call.session().progress().at;
    if (std::exchange(streak.counted_in, at) == at) co_return decision;
    if (std::ranges::count(config.thresholds, ++streak.count) > 0)
      decision.additional_contexts.push_back(
          Message::from_plugin("repeat-tool-reminder", "notice", reminder(config, streak)));
    co_return decision;
  });
  ctx.on<InboxClaimed>([&](const InboxClaimed& event) {
    if (event.message.source.kind == "user") streaks.erase(event.agent.id());
  });
  ctx.on<AgentDisposing>([&](const AgentDisposing& event) -> Task<> {
    streaks.erase(event.agent.id());
    co_return;
  });
  return {};
}

}  // namespace

Plugin repeat_tool_reminder_plugin() { return define_plugin<apply>(); }

}  // namespace dsh
