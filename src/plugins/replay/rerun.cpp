#include "plugins/replay/rerun.h"

#include <algorithm>

#include "base/os/system.h"
#include "base/text.h"
#include "plugins/agent/events.h"
#include "plugins/session/records.h"

namespace dsh {
namespace {

constexpr int max_parallel_calls = 10;
// These calls never ran, or not to their end, so there is nothing to compare with.
constexpr auto unfinished_codes =
    std::to_array<std::string_view>({"TOOL_NOT_STARTED", "TOOL_OUTCOME_UNKNOWN", "ABORTED", "ABORTED_BEFORE_DISPATCH",
                                     "TOOL_DENIED", "APPROVAL_DENIED"});

// A spill file has a new name each time.
std::string without_spill_paths(std::string text) {
  constexpr std::string_view marker = "[spill file]";
  for (size_t at = text.find("/spill/session-"); at < text.size(); at = text.find("/spill/session-", at)) {
    const size_t start = text.find_last_of(" \n", at) + 1;
    text.replace(start, text.find_first_of(" \n]", at) - start, marker);
    at = start + marker.size();
  }
  return text;
}

std::string outcome_of(const logged::ToolResult& result) {
  std::string text = result.error ? fmt::format("[{}]\n", result.error->code) : "";
  for (const ToolResultBlock* block : blocks_of<ToolResultBlock>(result.message.content)) {
    text += text_of(block->content);
    for (const ImageBlock* image : blocks_of<ImageBlock>(block->content))
      text += fmt::format("\n[image {}]", image->attachment.id);
  }
  return without_spill_paths(std::move(text));
}

// Only where the path ends there, or goes on into the folder.
std::string move_folder(std::string_view text, std::string_view from, std::string_view to) {
  std::string moved;
  for (size_t at = 0; from.size() > 1 && (at = text.find(from)) < text.size(); text.remove_prefix(at + from.size())) {
    const std::string_view after = text.substr(at + from.size(), 1);
    const bool is_longer_name =
        !after.empty() && (std::isalnum(static_cast<unsigned char>(after[0])) != 0 || after == "-" || after == "_");
    moved.append(text.substr(0, at)).append(is_longer_name ? from : to);
  }
  return moved.append(text);
}

class Driver {
 public:
  Driver(const Rerun& rerun, Agent& agent, Tools& tools) : rerun_(rerun), agent_(agent), tools_(tools) {}

  void hear_live(const SessionAppended& appended) {
    if (const auto* result = appended.event.as<logged::ToolResult>())
      results_.push_back(move_folder(outcome_of(*result), new_folder(), old_folder()));
  }

  bool step_was_read_only() const { return step_was_read_only_; }

  Task<> run(Stop stop) {
    LogPage page;
    while (!page.is_last) {
      page = co_await rerun_.log.read(page.end);
      for (const SessionEvent& event : page.events) {
        // A forked subagent's log has all that it inherited in one step.
        const bool is_next_reply = event.as<logged::AssistantMessage>() && !event.replaces;
        if (is_next_reply || event.as<logged::StepEnd>() || event.as<logged::StepStart>()) co_await run_step(stop);
        if (!event.replaces) hear_recorded(event);  // What compaction wrote is not what a tool gave.
      }
    }
    co_await run_step(stop);
    if (!page.damage.empty())
      co_await fail("DAMAGED", "the log is damaged after {} events: {}", page.end.events, page.damage);
  }

 private:
  const std::string& old_folder() const { return rerun_.log.header().cwd; }
  const std::string& new_folder() const { return agent_.session().header().cwd; }

  void hear_recorded(const SessionEvent& event) {
    if (event.type == "sandbox/mode") narrowed_ = member(data_as_json(event), "mode") == "read-only";
    if (event.type == "plan/mode") planning_ = member(data_as_json(event), "active") == true;
    if (const auto* reply = event.as<logged::AssistantMessage>()) {
      step_was_read_only_ = narrowed_ || planning_;
      const bool is_outside = reply->message.source.details.contains("product");
      for (const ToolCallBlock* call : blocks_of<ToolCallBlock>(reply->message.content)) {
        step_.push_back({.at = reply->at,
                         .call = *call,
                         .reason = is_outside ? "another product ran it" : "it has no recorded result"});
      }
      answered_ = is_outside ? step_.size() : 0;
    }
    const auto* result = event.as<logged::ToolResult>();
    if (!result || answered_ >= step_.size()) return;
    CallReport& report = step_[answered_++];  // Results are in the order of the calls.
    if (result->error && std::ranges::count(unfinished_codes, result->error->code) > 0) {
      report.reason = fmt::format("it ended with {}", result->error->code);
    } else if (!rerun_.may_run(report.call.name)) {
      report.reason = "that tool may act outside the folder; --all-tools runs it";
    } else {
      report = {report.at, report.call, Verdict::same, "", outcome_of(*result)};
    }
  }

  // The arguments are parsed first, since a path can be written with escapes.
  ToolCallBlock relocated(ToolCallBlock call) const {
    const auto escaped = [](const std::string& path) {
      return to_json_text(path).substr(1, to_json_text(path).size() - 2);
    };
    if (const Result<Json> arguments = parse_json(call.arguments))
      call.arguments = move_folder(to_json_text(*arguments), escaped(old_folder()), escaped(new_folder()));
    return call;
  }

  Task<> run_step(Stop stop) {
    std::vector<ToolCallBlock> calls;
    for (const CallReport& report : step_) {
      if (report.verdict != Verdict::skipped) calls.push_back(relocated(report.call));
    }
    results_.clear();
    if (!calls.empty()) {
      Session& session = agent_.session();
      const StepId at{session.progress().at.turn, session.progress().at.step + 1};
      session.append(logged::StepStart{at});
      session.append(logged::AssistantMessage{
          at, {os::random_uuid(), Role::assistant, {calls.begin(), calls.end()}, {.kind = "model"}}});
      co_await tools_.run_all(agent_, calls, max_parallel_calls, stop);
      session.append(logged::StepEnd{at});
    }
    if (stop.stop_requested()) co_await aborted();
    for (size_t next = 0; CallReport & report : std::exchange(step_, {})) {
      if (report.verdict != Verdict::skipped) report.now = std::move(results_.at(next++));
      if (report.now != report.recorded) report.verdict = Verdict::different;
      co_await rerun_.on_call(report);
    }
  }

  const Rerun& rerun_;
  Agent& agent_;
  Tools& tools_;
  std::vector<CallReport> step_;
  size_t answered_ = 0;
  std::vector<std::string> results_;
  bool narrowed_ = false;
  bool planning_ = false;
  bool step_was_read_only_ = false;
};

}  // namespace

// The work takes the place of a turn's first step. So the agent counts as busy, and nothing wakes it to ask a model.
Task<> rerun_calls(Rerun rerun, Agent& agent, Tools& tools, SandboxPolicy& policies, Stop stop) {
  Driver driver(rerun, agent, tools);
  std::optional<Result<>> outcome;
  Effect hearing = agent.context().on<SessionAppended>(std::bind_front(&Driver::hear_live, &driver));
  const auto refuse = [](PreStep& /*step*/, const Next<StepDecision>& /*next*/) {
    return ready(StepDecision{StepVerdict::reject});
  };
  agent.context().on<PreStep>(refuse);
  const auto drive = [&](PreStep& step, Next<StepDecision> /*next*/) -> Task<StepDecision> {
    if (!outcome) outcome = co_await attempt(driver.run(step.stop));
    co_return {StepVerdict::reject};
  };
  Effect driving = agent.context().on<PreStep>(drive, {.prepend = true});
  // What the sandbox refused the first time must not happen now.
  Effect ban =
      policies.add_ban(agent.context(), {[&](const Session& /*session*/) { return driver.step_was_read_only(); },
                                         "the session was read-only at this step"});
  const Finally detach([&] {
    ban.undo();
    hearing.undo();
    driving.undo();
  });
  agent.queue(Message::from_plugin("replay", "notice", "A replay of " + rerun.log.header().id));
  const OnStop on_signal(stop, [&] { agent.cancel({"user"}); });
  const TurnOutcome ending = co_await agent.until_idle();
  if (!outcome) outcome = ending.error ? Failed(ending.error->error) : fail("BLOCKED", "a plugin stopped the replay");
  co_await *outcome;
}

}  // namespace dsh
