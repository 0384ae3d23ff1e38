// `subagent-codex`: Codex as a child, through `codex app-server`.
#include "kernel/plugin.h"
#include "plugins/external_agents/product_agent.h"

namespace dsh {
namespace {

constexpr std::string_view profile_name = "dsh-cpp-parent";
constexpr size_t max_noted_calls = 1000;

struct Config : ProductConfig {
  std::string permission_mode;

  Config()
      : ProductConfig{.provider_name = "codex", .command = "codex", .pass_env = {"OPENAI_API_KEY", "CODEX_API_KEY"}} {}
  void describe(Fields& fields) {
    ProductConfig::describe(fields);
    fields.sparse("permissionMode", permission_mode, "With `never`, it asks for nothing. No value widens its sandbox.");
  }
};

JsonObject file_access(const Layout& layout) {
  JsonObject access{{":root", "read"}};
  for (const std::string& path : layout.writable) access[path] = "write";
  if (!layout.writable.empty()) access["/tmp"] = "write";
  for (const std::string& path : layout.read_only) access[path] = "read";
  for (const std::string& path : layout.hidden) access[path] = "deny";
  return access;
}

Usage usage_in(const Json& counts) {
  const auto count = [&](std::string_view key) { return integer_of(member(counts, key)); };
  Usage usage{0, count("outputTokens"), count("cachedInputTokens"), count("reasoningOutputTokens"),
              count("cacheWriteInputTokens")};
  usage.input_tokens = std::max<int64_t>(0, count("inputTokens") - usage.prompt_tokens());
  return usage;
}

// Under the name and arguments of our own tool where there is one, so that rules and screens know it.
std::optional<ToolCallBlock> call_in(const Json& item) {
  const auto named = [&](std::string_view name, const Json& arguments) {
    return ToolCallBlock{std::string(string_of(member(item, "id"))), std::string(name), to_json_text(arguments)};
  };
  const std::string_view type = string_of(member(item, "type"));
  if (type == "commandExecution")
    return named("bash", JsonObject{{"command", member(item, "command")}, {"workdir", member(item, "cwd")}});
  if (type == "fileChange") return named("apply_patch", JsonObject{{"changes", member(item, "changes")}});
  if (type == "webSearch") return named("web_search", JsonObject{{"queries", member(item, "query")}});
  if (type == "imageView") return named("read_image", JsonObject{{"file_path", member(item, "path")}});
  if (type != "mcpToolCall") return std::nullopt;
  return named(fmt::format("mcp__{}__{}", string_of(member(item, "server")), string_of(member(item, "tool"))),
               member(item, "arguments"));
}

std::string output_in(const Json& item) {
  std::string output = text_in(member(item, "aggregatedOutput")) + text_in(member(member(item, "result"), "content")) +
                       text_in(member(member(item, "error"), "message"));
  if (const int64_t code = integer_of(member(item, "exitCode"))) output += fmt::format("[exit code: {}]", code);
  return output.empty() ? std::string(string_of(member(item, "status"))) : output;
}

std::string paragraphs_in(const Json& parts) {
  std::string text;
  for (const Json& part : array_of(parts)) text.append(text.empty() ? "" : "\n\n").append(string_of(part));
  return text;
}

class Codex : public ProductAgent {
 public:
  Codex(const Context& ctx, const Config& config, ChildLink& link)
      : ProductAgent(ctx, config, link, {"Codex", "Install it with `npm install -g @openai/codex`"}), config_(config) {}

 private:
  Result<JsonObject> thread_settings() const {
    JsonObject settings{{"approvalPolicy", config_.permission_mode == "never" ? "never" : "on-request"},
                        {"approvalsReviewer", "user"}};
    // Its own children and goals would work on outside this turn, and outside the tree's budget.
    JsonObject overrides{{"features.multi_agent", false},
                         {"features.goals", false},
                         {"features.default_mode_request_user_input", true},
                         {"shell_environment_policy.ignore_default_excludes", false}};
    std::string instructions = link().persona();
    if (is_confined()) {
      settings["cwd"] = link().cwd();
      settings["permissions"] = profile_name;
      overrides["permissions"] = JsonObject{{profile_name, JsonObject{{"filesystem", file_access(DSH_TRY(layout()))}}}};
      // Given a folder, Codex trusts it for good, and runs what its .codex names outside the sandbox. The parent's
      // model can write there.
      overrides["projects"] = JsonObject{{link().cwd(), JsonObject{{"trust_level", "untrusted"}}}};
      instructions += "\n\nIf the working folder has an AGENTS.md, read it before you begin.";
    } else {
      settings["sandbox"] = "danger-full-access";
    }
    if (!instructions.empty()) settings["developerInstructions"] = instructions;
    if (!link().model().empty()) settings["model"] = link().model();
    settings["config"] = std::move(overrides);
    return settings;
  }

  Task<> connect(Stop stop) override {
    JsonObject settings = co_await thread_settings();
    co_await launch({"app-server"}, is_confined() ? "/" : link().cwd());
    co_await call("initialize",
                  {{"clientInfo", JsonObject{{"name", "dsh-cpp"}, {"version", "1"}}},
                   {"capabilities", JsonObject{{"experimentalApi", true}}}},
                  stop);
    notify("initialized", {});
    if (saved_id().empty()) {
      settings["experimentalRawEvents"] = true;
    } else {
      settings["threadId"] = saved_id();
      settings["excludeTurns"] = true;
    }
    const Json opened = co_await call(saved_id().empty() ? "thread/start" : "thread/resume", settings, stop);
    // A release that does not know a setting ignores it.
    if (is_confined() && string_of(member(member(opened, "activePermissionProfile"), "id")) != profile_name)
      co_await failed("it did not take the sandbox that it was given. Update it");
    thread_id_ = string_of(member(member(opened, "thread"), "id"));
    link().set_model(std::string(string_of(member(opened, "model"))));
  }

  Task<> converse(std::string prompt, Stop give_up) override {
    turn_id_.clear();
    co_await call("turn/start", {{"threadId", thread_id_}, {"input", text_content(prompt)}}, give_up);
    co_await until_finished(give_up);
  }

  Task<> until_turn_has_id(Stop stop) {
    return turn_started_.until([this] { return !turn_id_.empty(); }, std::move(stop));
  }

  Task<bool> add_to_turn(std::string text, Stop stop) override {
    co_await until_turn_has_id(stop);
    co_await call("turn/steer", {{"threadId", thread_id_}, {"expectedTurnId", turn_id_}, {"input", text_content(text)}},
                  stop);
    co_return true;
  }

  Task<> interrupt(Stop give_up) override {
    co_await until_turn_has_id(give_up);
    co_await call("turn/interrupt", {{"threadId", thread_id_}, {"turnId", turn_id_}}, give_up);
  }

  void hear(std::string_view method, const Json& params) override {
    if (string_of(member(params, "threadId")) != thread_id_) return;
    if (method == "turn/started") {
      turn_id_ = string_of(member(member(params, "turn"), "id"));
      turn_started_.notify();
    } else if (method == "turn/completed") {
      end_turn(member(params, "turn"));
    } else if (string_of(member(params, "turnId")) == turn_id_) {
      hear_of_turn(method, params);
    }
  }

  void hear_of_turn(std::string_view method, const Json& params) {
    if (method == "item/agentMessage/delta") {
      link().stream_text(string_of(member(params, "delta")));
    } else if (method == "item/started") {
      begin_item(member(params, "item"));
    } else if (method == "item/completed") {
      end_item(member(params, "item"));
    } else if (method == "rawResponseItem/completed") {
      hear_raw_item(member(params, "item"));
    } else if (method == "thread/tokenUsage/updated") {
      const Json& usage = member(params, "tokenUsage");
      const int64_t total = integer_of(member(member(usage, "total"), "totalTokens"));
      if (std::exchange(total_tokens_, total) != total) link().add_usage(usage_in(member(usage, "last")));
    } else if (method.starts_with("item/")) {
      link().keep_alive();
    }
  }

  void begin_item(const Json& item) {
    std::optional<ToolCallBlock> begun = call_in(item);
    if (!begun) return link().keep_alive();
    unreported_.erase(begun->id);
    if (begun->name == "apply_patch" && patches_.size() < max_noted_calls) patches_[begun->id] = begun->arguments;
    link().begin_call(std::move(*begun));
  }

  void end_item(const Json& item) {
    const std::string id(string_of(member(item, "id")));
    const std::string_view type = string_of(member(item, "type"));
    const std::string_view status = string_of(member(item, "status"));
    if (type == "userMessage") save_id(thread_id_);
    if (type == "agentMessage") link().say(text_in(member(item, "text")));
    if (type == "reasoning") link().think(paragraphs_in(member(item, "summary")));
    patches_.erase(id);
    link().end_call(id, output_in(item), status == "failed" || status == "declined");
  }

  // Some calls never become an item, among them a command that the sandbox stops at once.
  void hear_raw_item(const Json& item) {
    const std::string id(string_of(member(item, "call_id")));
    const std::string_view type = string_of(member(item, "type"));
    if (type == "function_call" && unreported_.size() < max_noted_calls) {
      unreported_[id] = {id, text_in(member(item, "name")), text_in(member(item, "arguments"))};
    } else if (auto unreported = unreported_.extract(id)) {
      link().begin_call(std::move(unreported.mapped()));
      link().end_call(id, text_in(member(item, "output")), false);
    }
  }

  void end_turn(const Json& turn) {
    const std::string_view status = string_of(member(turn, "status"));
    const std::string_view why = string_of(member(member(turn, "error"), "message"));
    finish(status == "completed" || status == "interrupted" ? Result<>() : failed(why.empty() ? status : why));
  }

  Task<Json> answer(std::string method, Json params, Stop stop) override {
    ChildLink::Permission permission{.call_id = text_in(member(params, "itemId")),
                                     .reason = text_in(member(params, "reason"))};
    if (method == "item/tool/requestUserInput") co_return co_await put_questions(permission.call_id, params, stop);
    if (method == "item/permissions/requestApproval") {
      permission.tool_name = "request_permissions";
      permission.arguments = member(params, "permissions");
      const bool allowed = co_await approve(permission, stop);
      co_return JsonObject{{"permissions", allowed ? permission.arguments : JsonObject()}, {"scope", "turn"}};
    }
    if (method == "item/commandExecution/requestApproval") {
      permission.tool_name = "bash";
      JsonObject arguments{{"command", member(params, "command")}, {"workdir", member(params, "cwd")}};
      for (const std::string_view key : {"networkApprovalContext", "additionalPermissions"}) {
        if (!member(params, key).is_null()) arguments[key] = member(params, key);
      }
      permission.arguments = std::move(arguments);
    } else if (method == "item/fileChange/requestApproval" && patches_.contains(permission.call_id)) {
      permission.tool_name = "apply_patch";
      permission.arguments = co_await parse_json(patches_[permission.call_id]);
    } else {
      co_return not_offered(method);
    }
    const bool allowed = co_await approve(std::move(permission), stop);
    co_return JsonObject{{"decision", allowed ? "accept" : "decline"}};
  }

  Task<Json> put_questions(std::string call_id, Json params, Stop stop) {
    auto questions = co_await from_json<std::vector<Question>>(member(params, "questions"));
    JsonObject given;
    for (const Answer& each : co_await ask(std::move(call_id), std::move(questions), stop))
      given[each.id] = JsonObject{{"answers", as_array(words_of(each))}};
    co_return JsonObject{{"answers", std::move(given)}};
  }

  const Config& config_;
  std::string thread_id_;
  std::string turn_id_;
  Condition turn_started_;
  int64_t total_tokens_ = 0;
  StringMap<std::string> patches_;  // By item, since a request for approval names no more than that.
  StringMap<ToolCallBlock> unreported_;
};

Result<> apply(Context& ctx, const Config& config, SubagentProviders& providers) {
  return add_product<Codex>(ctx, providers, config, "Codex");
}

}  // namespace

Plugin subagent_codex_plugin() { return define_plugin<apply>({.optional = true, .finds = {Sandbox::key}}); }

}  // namespace dsh
