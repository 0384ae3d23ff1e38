// `subagent-dsh-sdk`: another dsh as a child, through its API.
#include "base/os/system.h"
#include "kernel/plugin.h"
#include "plugins/external_agents/product_agent.h"
#include "plugins/session/core_events.h"

namespace dsh {
namespace {

struct Config : ProductConfig {
  std::string cwd;
  std::string provider;
  std::string model;

  Config()
      : ProductConfig{.provider_name = "dsh-sdk",
                      .command = "dsh",
                      .args = {"--profile", "sdk"},
                      .pass_env = {"DSH_HOME", "DEEPSEEK_API_KEY"}} {}
  void describe(Fields& fields) {
    ProductConfig::describe(fields);
    fields.sparse("cwd", cwd, "Where it starts. Its workspace is the child's in any case.");
    fields.sparse("provider", provider);
    fields.sparse("model", model);
  }
};

class OtherDsh : public ProductAgent {
 public:
  OtherDsh(const Context& ctx, const Config& config, ChildLink& link)
      : ProductAgent(ctx, config, link, {"the other dsh", "Put it on the PATH"}), config_(config) {}

 private:
  Task<> connect(Stop stop) override {
    co_await launch({}, config_.cwd.empty() ? link().cwd() : os::expand_home(config_.cwd));
    co_await call("initialize", {{"approvalRequests", true}, {"capabilities", JsonObject{{"userQuestions", true}}}},
                  stop);
    const std::string_view mode = name_of(link().policy().mode);
    JsonObject settings{{"cwd", link().cwd()}, {"permissionMode", mode}};
    const auto set = [&](std::string_view key, const std::string& value) {
      if (!value.empty()) settings[key] = value;
    };
    set("sessionId", saved_id());
    set("instructions", link().persona());
    set("provider", link().model().empty() ? config_.provider : "");
    set("model", link().model().empty() ? config_.model : link().model());
    const Json session = co_await call("session/create", settings, stop);
    if (string_of(member(session, "permissionMode")) != mode)
      co_await failed("it did not take the mode that it was given");
    link().set_model(text_in(member(session, "model")));
    save_id(string_of(member(session, "sessionId")));
  }

  Task<> converse(std::string prompt, Stop give_up) override {
    last_turn_ = {};
    heard_usage_ = {};
    takes_steering_ = true;
    const Result<Json> run = co_await attempt(
        call("session/run", {{"sessionId", saved_id()}, {"contentBlocks", text_content(prompt)}}, give_up));
    takes_steering_ = false;
    const Json result = co_await run;
    count_its_subagents(from_json<Usage>(member(result, "usage")).value_or(Usage()));
    const Json& error = member(result, "error");
    if (!error.is_null()) co_await failed(string_of(member(error, "message")));
    // A message that came too late for the turn starts another.
    co_await call("session/wait", {{"sessionId", saved_id()}}, give_up);
    if (last_turn_.kind == TurnEnding::completed || last_turn_.kind == TurnEnding::aborted) co_return;
    co_await failed(last_turn_.error ? last_turn_.error->error.message
                                     : fmt::format("its turn ended as {}", name_of(last_turn_.kind)));
  }

  // Its events have only its own requests, and the run's total those of its whole tree.
  void count_its_subagents(Usage total) {
    for (const auto count : {&Usage::input_tokens, &Usage::output_tokens, &Usage::cache_read_tokens,
                             &Usage::reasoning_tokens, &Usage::cache_write_tokens})
      total.*count = std::max<int64_t>(0, total.*count - heard_usage_.*count);
    if (total.total_tokens() > 0) link().add_usage(total);
  }

  Task<bool> add_to_turn(std::string text, Stop stop) override {
    if (!takes_steering_) co_return false;
    co_await call("session/steer", {{"sessionId", saved_id()}, {"contentBlocks", text_content(text)}}, stop);
    co_return true;
  }

  Task<> interrupt(Stop give_up) override { co_await call("session/cancel", {{"sessionId", saved_id()}}, give_up); }

  void hear(std::string_view method, const Json& params) override {
    if (method != "session.event") return;
    link().keep_alive();
    if (string_of(member(params, "sessionId")) != saved_id()) return;
    const Result<SessionEvent> event = from_json<SessionEvent>(member(params, "event"));
    if (event && !event->replaces) record(*event);
  }

  void record(const SessionEvent& event) {
    if (const auto* streamed = event.as<logged::AssistantChunk>()) {
      if (const auto* delta = std::get_if<TextDelta>(&streamed->chunk)) link().stream_text(delta->text);
    } else if (const auto* reply = event.as<logged::AssistantMessage>()) {
      const std::vector<Block>& content = reply->message.content;
      for (const auto* thought : blocks_of<ReasoningBlock>(content)) link().think(thought->text);
      if (std::string words = text_of(content); !words.empty()) link().say(std::move(words));
      if (reply->usage) link().add_usage(*reply->usage);
      heard_usage_ += reply->usage.value_or(Usage());
    } else if (const auto* begun = event.as<logged::ToolCall>()) {
      link().begin_call(begun->call);
    } else if (const auto* ended = event.as<logged::ToolResult>()) {
      for (const auto* result : blocks_of<ToolResultBlock>(ended->message.content))
        link().end_call(result->call_id, text_of(result->content), result->is_error);
    } else if (const auto* end = event.as<logged::TurnEnd>()) {
      last_turn_ = end->reason;
    }
  }

  Task<Json> answer(std::string method, Json params, Stop stop) override {
    const std::string call_id = text_in(member(params, "callId"));
    if (method == "approval/request") {
      const bool allowed = co_await approve({text_in(member(params, "toolName")), call_id, member(params, "arguments"),
                                             text_in(member(params, "reason"))},
                                            stop);
      co_return to_json(ApprovalAnswer{allowed ? ApprovalOutcome::allowed_once : ApprovalOutcome::rejected});
    }
    if (method != "user-question/ask") co_return not_offered(method);
    std::vector<Question> questions;
    for (const Json& asked : array_of(member(params, "questions"))) {
      questions.push_back(co_await from_json<Question>(asked));
      questions.back().multi_select = member(asked, "multiSelect") == true;
    }
    co_return to_json(co_await link().ask(call_id, std::move(questions), stop));
  }

  const Config& config_;
  TurnOutcome last_turn_;
  Usage heard_usage_;
  bool takes_steering_ = false;
};

Result<> apply(Context& ctx, const Config& config, SubagentProviders& providers) {
  return add_product<OtherDsh>(ctx, providers, config, "another dsh");
}

}  // namespace

Plugin subagent_dsh_sdk_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
