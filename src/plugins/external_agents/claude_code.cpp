// `subagent-claude-code`: Claude Code as a child, in its stream-JSON mode.
#include <charconv>
#include <set>

#include "base/os/file.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/external_agents/claude_stream.h"
#include "plugins/external_agents/product_agent.h"

namespace dsh {
namespace {

// Its other tools start agents, work on after the turn, write outside its sandbox or reach the user's other sessions.
constexpr std::string_view offered_tools =
    "AskUserQuestion,Bash,Edit,Glob,Grep,NotebookEdit,Read,Skill,TaskStop,WebFetch,WebSearch,Write";

// It ignores settings that it does not know, so an older one might run commands unconfined.
constexpr std::string_view oldest_release = "2.1.358";

struct Config : ProductConfig {
  std::string permission_mode;

  Config()
      : ProductConfig{.provider_name = "claude-code",
                      .command = "claude",
                      .pass_env = {"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"}} {}
  void describe(Fields& fields) {
    ProductConfig::describe(fields);
    fields.sparse("permissionMode", permission_mode,
                  "With `dontAsk`, what it asks for is refused. No value widens its sandbox.");
  }
};

// These take the arguments of ours, so rules and screens can know them.
std::string our_name_for(std::string_view tool) {
  const bool is_like_ours = tool == "Bash" || tool == "Read" || tool == "Write" || tool == "Edit";
  return is_like_ours ? text::lower_ascii(tool) : std::string(tool);
}

std::array<int, 3> release_of(std::string_view version) {
  std::array<int, 3> numbers{};
  for (int& number : numbers) {
    const std::string_view digits = text::take_until(version, '.');
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
  }
  return numbers;
}

// Each count is the whole so far, and is left out where it has not changed.
void update_usage(Usage& usage, const Json& counts) {
  const auto update = [&](int64_t& count, std::string_view key) {
    count = std::max(count, integer_of(member(counts, key)));
  };
  update(usage.input_tokens, "input_tokens");
  update(usage.output_tokens, "output_tokens");
  update(usage.cache_read_tokens, "cache_read_input_tokens");
  update(usage.cache_write_tokens, "cache_creation_input_tokens");
}

class ClaudeCode : public ProductAgent {
 public:
  ClaudeCode(const Context& ctx, const Config& config, ChildLink& link)
      : ProductAgent(ctx, config, link, {"Claude Code", "Install it with `npm install -g @anthropic-ai/claude-code`"}),
        config_(config) {}

 private:
  // Its sandbox covers commands. Its file tools go by rules, and ask outside the working folders.
  JsonObject confining_settings(const Layout& paths, bool has_sandbox) const {
    JsonArray denied;
    const auto deny = [&](std::string_view tool, const std::string& path) {
      if (os::is_within(link().cwd(), path)) return;
      for (const std::string_view below : {"", "/**"}) denied.emplace_back(fmt::format("{}(/{}{})", tool, path, below));
    };
    for (const std::string& path : paths.hidden) {
      if (os::is_within(path, link().cwd()) || is_below_any(path, paths.writable)) deny("Read", path);
    }
    for (const std::string& path : paths.read_only) deny("Edit", path);
    JsonObject permissions{{"deny", std::move(denied)}, {"additionalDirectories", as_array(paths.writable)}};
    // Without this it asks about each command that it cannot analyse, such as a loop, although that would be confined.
    if (has_sandbox) permissions["allow"] = as_array({"Bash"});
    permissions["ask"] = as_array({has_sandbox ? "Bash(dangerouslyDisableSandbox:true)" : "Bash"});

    JsonArray keys;
    for (const std::string& name : config_.pass_env) keys.push_back(JsonObject{{"name", name}, {"mode", "deny"}});
    JsonObject files{{"denyRead", as_array(paths.hidden)}};
    files["denyWrite"] = as_array(paths.writable.empty() ? std::vector{link().cwd()} : paths.read_only);
    JsonObject sandbox{{"enabled", has_sandbox},
                       {"failIfUnavailable", true},
                       {"autoAllowBashIfSandboxed", true},
                       {"filesystem", std::move(files)},
                       {"credentials", JsonObject{{"envVars", std::move(keys)}}}};
    return {{"permissions", std::move(permissions)}, {"sandbox", std::move(sandbox)}, {"autoMemoryEnabled", false}};
  }

  Task<> start(bool has_sandbox, Stop stop) {
    const bool may_write = link().policy().mode != SandboxMode::read_only;
    std::vector<std::string> arguments{"--print",
                                       "--verbose",
                                       "--input-format=stream-json",
                                       "--output-format=stream-json",
                                       "--include-partial-messages",
                                       "--replay-user-messages",
                                       "--permission-prompt-tool=stdio",
                                       fmt::format("--permission-mode={}", may_write ? "acceptEdits" : "default"),
                                       fmt::format("--tools={}", offered_tools)};
    std::string instructions = link().persona();
    if (is_confined()) {
      // A project's settings run hooks outside the sandbox, and the user's can allow more than the parent has.
      arguments.insert(arguments.end(), {"--setting-sources=", "--strict-mcp-config"});
      arguments.push_back("--settings=" + to_json_text(Json(confining_settings(co_await layout(), has_sandbox))));
      instructions += "\n\nIf the working folder has a CLAUDE.md, read it before you begin.";
    }
    if (!instructions.empty()) arguments.push_back("--append-system-prompt=" + instructions);
    if (!link().model().empty()) arguments.push_back("--model=" + link().model());
    if (!saved_id().empty()) arguments.push_back("--resume=" + saved_id());
    co_await launch(arguments, link().cwd(), claude_stream());
    co_await call("initialize", {}, stop);
  }

  Task<> connect(Stop stop) override {
    const Result<> started = co_await attempt(start(true, stop));
    if (started || !lacks_sandbox_) co_return co_await started;
    co_await close();
    co_await start(false, stop);
  }

  void hear_between_turns(const Json& line) override {
    if (member(line, "startup_failure_reason") == "sandbox_required_unavailable") lacks_sandbox_ = true;
  }

  void send(std::string_view text) {
    const std::string& id = *unread_.insert(os::random_uuid()).first;
    // Composed, so that an @path or a /command in a model's words stays text.
    notify("user",
           {{"uuid", id}, {"client_composed", true}, {"message", JsonObject{{"role", "user"}, {"content", text}}}});
  }

  Task<> converse(std::string prompt, Stop give_up) override {
    unread_.clear();
    has_ended_ = is_interrupted_ = false;
    send(prompt);
    return until_finished(std::move(give_up));
  }

  Task<bool> add_to_turn(std::string text, Stop /*stop*/) override {
    if (!has_ended_) send(text);
    return ready(!has_ended_);
  }

  Task<> interrupt(Stop give_up) override {
    is_interrupted_ = true;
    co_await call("interrupt", {{"cancel_queued", true}}, give_up);
  }

  void hear(std::string_view method, const Json& line) override {
    const Json& content = member(member(line, "message"), "content");
    if (method == "stream_event") {
      hear_stream(member(line, "event"));
    } else if (method == "assistant" && member(line, "error").is_null()) {
      for (const Json& block : array_of(content)) hear_block(block);
    } else if (method == "user") {
      if (unread_.erase(text_in(member(line, "uuid"))) > 0) save_id(string_of(member(line, "session_id")));
      for (const Json& block : array_of(content)) {
        link().end_call(text_in(member(block, "tool_use_id")), text_in(member(block, "content")),
                        member(block, "is_error") == true);
      }
    } else if (method == "system" && member(line, "subtype") == "init") {
      link().set_model(text_in(member(line, "model")));
      if (is_confined() && release_of(string_of(member(line, "claude_code_version"))) < release_of(oldest_release))
        break_off(failed(fmt::format("its sandbox needs release {} or later. Update it", oldest_release)).error());
    } else if (method == "result") {
      hear_result(line);
    }
  }

  void hear_stream(const Json& event) {
    const std::string_view type = string_of(member(event, "type"));
    const Json& delta = member(event, "delta");
    if (type == "message_start") update_usage(usage_ = {}, member(member(event, "message"), "usage"));
    if (type == "message_delta") update_usage(usage_, member(event, "usage"));
    if (type == "message_stop") link().add_usage(std::exchange(usage_, {}), 0);  // The result has the cost.
    if (member(delta, "type") == "text_delta") link().stream_text(string_of(member(delta, "text")));
    link().keep_alive();
  }

  void hear_block(const Json& block) {
    const std::string_view type = string_of(member(block, "type"));
    if (type == "text") link().say(text_in(member(block, "text")));
    if (type == "thinking") link().think(text_in(member(block, "thinking")));
    if (type == "tool_use") {
      link().begin_call({text_in(member(block, "id")), our_name_for(string_of(member(block, "name"))),
                         to_json_text(member(block, "input"))});
    }
  }

  void hear_result(const Json& result) {
    note_total_cost(member(result, "total_cost_usd"));
    const bool has_failed = member(result, "is_error") == true && !is_interrupted_;
    // A message that came too late for this turn starts another.
    if (!has_failed && !is_interrupted_ && !unread_.empty()) return;
    has_ended_ = true;
    if (!has_failed) return finish({});
    std::string why = text_in(member(result, "result"));
    for (const Json& error : array_of(member(result, "errors"))) why.append(" ").append(string_of(error));
    finish(failed(why.empty() ? string_of(member(result, "subtype")) : text::trim(why)));
  }

  Task<Json> answer(std::string method, Json request, Stop stop) override {
    if (method != "can_use_tool") co_return not_offered(method);
    const std::string tool = our_name_for(string_of(member(request, "tool_name")));
    const std::string call_id = text_in(member(request, "tool_use_id"));
    const Json& cause = member(request, "decision_reason_type");
    Json input = member(request, "input");
    bool allowed = !is_confined() && cause != "rule" && cause != "safetyCheck";
    if (tool == "AskUserQuestion") {
      allowed = co_await add_answers(call_id, input, stop);
    } else if (!allowed && config_.permission_mode != "dontAsk") {
      std::string reason = text_in(member(request, "decision_reason"));
      if (tool == "bash" && (cause == "sandboxOverride" || cause == "rule")) reason = "to run it with no sandbox";
      allowed = co_await approve({tool, call_id, input, std::move(reason)}, stop);
    }
    if (allowed) co_return JsonObject{{"behavior", "allow"}, {"updatedInput", std::move(input)}};
    co_return JsonObject{{"behavior", "deny"},
                         {"message", tool == "AskUserQuestion"
                                         ? "Nobody answered. Make a sensible choice, and say which."
                                         : "This was not approved. Do what you can without it, and say what is left."}};
  }

  // Returns whether there were any.
  Task<bool> add_answers(std::string call_id, Json& input, Stop stop) {
    std::vector<Question> questions;
    for (const Json& asked : array_of(member(input, "questions"))) {
      using Options = std::vector<Question::Option>;
      questions.push_back(
          {std::to_string(questions.size() + 1), text_in(member(asked, "question")), text_in(member(asked, "header")),
           from_json<Options>(member(asked, "options")).value_or(Options()), member(asked, "multiSelect") == true});
    }
    JsonObject given;
    for (size_t index = 0; const Answer& each : co_await ask(std::move(call_id), questions, stop)) {
      if (const auto words = words_of(each); !words.empty())
        given[questions.at(index).question] = text::join(words, ", ");
      ++index;
    }
    if (given.empty()) co_return false;
    input.as_object()["answers"] = std::move(given);
    co_return true;
  }

  const Config& config_;
  std::set<std::string> unread_;  // Our messages that it has not yet echoed.
  Usage usage_;
  bool lacks_sandbox_ = false;
  bool is_interrupted_ = false;
  bool has_ended_ = false;
};

Result<> apply(Context& ctx, const Config& config, SubagentProviders& providers) {
  return add_product<ClaudeCode>(ctx, providers, config, "Claude Code");
}

}  // namespace

Plugin subagent_claude_code_plugin() { return define_plugin<apply>({.optional = true, .finds = {Sandbox::key}}); }

}  // namespace dsh
