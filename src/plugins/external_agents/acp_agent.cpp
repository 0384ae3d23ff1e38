// `subagent-acp`: any agent that speaks version 1 of the Agent Client Protocol, as a child.
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/external_agents/acp_form.h"
#include "plugins/external_agents/product_agent.h"

namespace dsh {
namespace {

constexpr int protocol_version = 1;
constexpr size_t max_open_calls = 1000;
constexpr size_t max_thought_bytes = 64 << 10;

enum class Requests : uint8_t { ask, reject, allow };
constexpr auto names_of(Requests /*tag*/) { return std::to_array<std::string_view>({"ask", "reject", "allow"}); }

struct Config : ProductConfig {
  std::string cwd;
  Requests permission = Requests::ask;
  StringMap<std::string> modes;

  Config() : ProductConfig{.provider_name = "acp"} {}
  void describe(Fields& fields) {
    ProductConfig::describe(fields);
    fields.sparse("cwd", cwd, "Where it starts. Its workspace is the child's in any case.");
    fields.optional("permission", permission, "For its requests. `allow` counts as `ask` in one of `modes`.");
    fields.sparse("modes", modes, "For each sandbox mode, the id of its own mode that is no wider.");
  }
};

// The official libraries call each failure "Internal error", and put the reason beside that.
Json with_error_details(Json message) {
  const std::string details(string_of(member(member(member(message, "error"), "data"), "details")));
  if (!details.empty()) message.at("error").as_object()["message"] = details;
  return message;
}

std::string name_in(const Json& call) {
  for (const std::string_view key : {"name", "kind"}) {
    if (const std::string_view name = string_of(member(call, key)); !name.empty()) return text::one_line(name, 100);
  }
  return "other";
}

Json arguments_in(const Json& call) {
  const Json& given = member(call, "rawInput");
  return given.is_object() && !given.get_object().empty() ? given : JsonObject{{"title", member(call, "title")}};
}

std::string output_in(const Json& call) {
  std::vector<std::string> parts;
  for (const Json& item : array_of(member(call, "content"))) {
    const bool is_diff = member(item, "type") == "diff";
    parts.push_back(is_diff
                        ? fmt::format("{}:\n{}", string_of(member(item, "path")), string_of(member(item, "newText")))
                        : text_in(member(member(item, "content"), "text")));
  }
  const Json& raw = member(call, "rawOutput");
  if (parts.empty() && !raw.is_null()) return raw.is_string() ? text_in(raw) : to_json_text(raw);
  return text::join(parts, "\n");
}

const Json& find_in(const Json& list, std::string_view key, std::string_view value) {
  const auto found =
      std::ranges::find(array_of(list), value, [&](const Json& each) { return string_of(member(each, key)); });
  return found == array_of(list).end() ? member(list, key) : *found;
}

class AcpAgent : public ProductAgent {
 public:
  AcpAgent(const Context& ctx, const Config& config, ChildLink& link)
      : ProductAgent(ctx, config, link, {"the agent " + config.provider_name, "Install it"}), config_(config) {}

  bool can_reopen() const override { return !reopening_.empty(); }

 private:
  // The protocol promises no sandbox, so only the user can say that a mode is one.
  Task<> choose_mode(Stop stop) {
    const SandboxMode ours = link().policy().mode;
    if (const auto found = config_.modes.find(name_of(ours)); found != config_.modes.end()) mode_ = found->second;
    if (!mode_.empty() || !is_confined() || may_run_unconfined_) co_return;
    const JsonObject program{{"program", config_.command}, {"args", as_array(config_.args)}};
    may_run_unconfined_ = co_await approve(
        {"start_" + config_.provider_name, "start", program,
         fmt::format("to run with all your rights, since nothing is known to keep it to {}", name_of(ours))},
        stop);
    if (!may_run_unconfined_) {
      co_await fail("APPROVAL_DENIED",
                    "the agent {} has no sandbox for the mode {}, and running it without one was not approved. The "
                    "user can name one in its row's `modes`.",
                    config_.provider_name, name_of(ours));
    }
  }

  Task<> connect(Stop stop) override {
    co_await choose_mode(stop);
    co_await launch({}, config_.cwd.empty() ? link().cwd() : os::expand_home(config_.cwd),
                    {.to_json_rpc = with_error_details});
    const JsonObject abilities{{"elicitation", JsonObject{{"form", JsonObject()}}}};
    const Json agent =
        co_await call("initialize", {{"protocolVersion", protocol_version}, {"clientCapabilities", abilities}}, stop);
    if (integer_of(member(agent, "protocolVersion")) != protocol_version)
      co_await failed("it does not speak version 1 of the Agent Client Protocol");
    const Json& offered = member(agent, "agentCapabilities");
    if (member(offered, "loadSession") == true) reopening_ = "session/load";
    if (member(member(offered, "sessionCapabilities"), "resume").is_object()) reopening_ = "session/resume";

    const Json session = co_await open_session(stop);
    if (!mode_.empty()) co_await call("session/set_mode", {{"sessionId", session_id_}, {"modeId", mode_}}, stop);
    co_await choose_model(find_in(member(session, "configOptions"), "category", "model"), stop);
  }

  Task<Json> open_session(Stop stop) {
    JsonObject settings{{"cwd", link().cwd()}, {"mcpServers", JsonArray()}};
    if (saved_id().empty()) {
      Json session = co_await call("session/new", settings, stop);
      session_id_ = string_of(member(session, "sessionId"));
      co_return session;
    }
    if (reopening_.empty())
      co_return failed("it cannot take up a session after its process has ended. Start a new child");
    settings["sessionId"] = session_id_ = saved_id();
    co_return co_await call(reopening_, settings, stop);
  }

  Task<> choose_model(Json option, Stop stop) {
    const std::string& wanted = link().model();
    if (!wanted.empty()) {
      if (option.is_null()) co_await failed("it offers no choice of model");
      co_await call("session/set_config_option",
                    {{"sessionId", session_id_}, {"configId", member(option, "id")}, {"value", wanted}}, stop);
    }
    link().set_model(wanted.empty() ? text_in(member(option, "currentValue")) : wanted);
  }

  Task<> converse(std::string prompt, Stop give_up) override {
    if (saved_id().empty() && !link().persona().empty()) prompt = fmt::format("{}\n\n{}", link().persona(), prompt);
    save_id(session_id_);
    calls_.clear();
    is_interrupted_ = false;
    const Finally keep_thought([this] { end_thought(); });
    const Json reply =
        co_await call("session/prompt", {{"sessionId", session_id_}, {"prompt", text_content(prompt)}}, give_up);
    if (const Json& usage = member(reply, "usage"); usage.is_object()) {
      const auto count = [&](std::string_view key) { return integer_of(member(usage, key)); };
      link().add_usage({count("inputTokens"), count("outputTokens"), count("cachedReadTokens"), count("thoughtTokens"),
                        count("cachedWriteTokens")},
                       has_noted_cost() ? std::optional(0.0) : std::nullopt);
    }
    const std::string_view reason = string_of(member(reply, "stopReason"));
    if (reason != "end_turn" && !(reason == "cancelled" && is_interrupted_))
      co_await failed(fmt::format("its turn ended as {}", reason));
  }

  Task<> interrupt(Stop /*give_up*/) override {
    is_interrupted_ = true;
    co_return notify("session/cancel", {{"sessionId", session_id_}});
  }

  void hear(std::string_view method, const Json& params) override {
    if (method != "session/update" || string_of(member(params, "sessionId")) != session_id_) return;
    const Json& update = member(params, "update");
    const std::string_view kind = string_of(member(update, "sessionUpdate"));
    const std::string_view words = string_of(member(member(update, "content"), "text"));
    link().keep_alive();
    if (kind == "agent_thought_chunk") thought_ += words;
    if (kind != "agent_thought_chunk" || thought_.size() > max_thought_bytes) end_thought();
    if (kind == "agent_message_chunk") link().stream_text(words);
    if (kind == "tool_call" || (kind == "tool_call_update" && calls_.contains(string_of(member(update, "toolCallId")))))
      update_call(update);
    if (calls_.size() > max_open_calls) break_off(flooded("tool calls"));
    if (kind == "usage_update" && member(member(update, "cost"), "currency") == "USD")
      note_total_cost(member(member(update, "cost"), "amount"));
    if (kind == "current_mode_update" && is_in_mode() && string_of(member(update, "currentModeId")) != mode_)
      break_off(failed(fmt::format("it left the mode {}, so it was stopped", mode_)).error());
  }

  bool is_in_mode() const { return is_confined() && !mode_.empty(); }

  void end_thought() {
    if (!thought_.empty()) link().think(std::exchange(thought_, {}));
  }

  // An update has only the fields that changed. Returns them all.
  Json update_call(const Json& update, bool is_asked_about = false) {
    const std::string id = text_in(member(update, "toolCallId"));
    if (id.empty()) return update;
    JsonObject& known = calls_[id];
    for (const auto& [key, value] : update.get_object()) {
      if (!value.is_null()) known[key] = value;
    }
    Json whole = known;
    const Json& status = member(whole, "status");
    const bool has_ended = status == "completed" || status == "failed";
    // Agents announce a call before its arguments have arrived.
    const Json& input = member(whole, "rawInput");
    if (is_asked_about || status != "pending" || input != JsonObject())
      link().begin_call({id, name_in(whole), to_json_text(arguments_in(whole))});
    if (has_ended) {
      link().end_call(id, output_in(whole), status == "failed");
      calls_.erase(id);
    }
    return whole;
  }

  Task<Json> answer(std::string method, Json params, Stop stop) override {
    end_thought();
    if (method == "elicitation/create") {
      co_return filled_form(params,
                            co_await ask(text_in(member(params, "toolCallId")), questions_of_form(params), stop));
    }
    if (method != "session/request_permission") co_return not_offered(method);
    const Json asked = update_call(member(params, "toolCall"), true);
    const Json& options = member(params, "options");
    // A lasting answer would give more than the person is asked for.
    const Json& yes = find_in(options, "kind", "allow_once");
    bool allowed = !yes.is_null() && config_.permission != Requests::reject;
    if (allowed && (config_.permission == Requests::ask || is_in_mode())) {
      const std::string reason = fmt::format("{}\n{}", string_of(member(asked, "title")), output_in(asked));
      allowed = co_await approve(
          {name_in(asked), text_in(member(asked, "toolCallId")), arguments_in(asked), std::string(text::trim(reason))},
          stop);
    }
    const Json& chosen = allowed ? yes : find_in(options, "kind", "reject_once");
    if (chosen.is_null() || stop.stop_requested())
      co_return JsonObject{{"outcome", JsonObject{{"outcome", "cancelled"}}}};
    co_return JsonObject{{"outcome", JsonObject{{"outcome", "selected"}, {"optionId", member(chosen, "optionId")}}}};
  }

  const Config& config_;
  std::string mode_;
  bool may_run_unconfined_ = false;
  bool is_interrupted_ = false;
  std::string_view reopening_;  // The method that takes up a stored session, if it has one.
  std::string session_id_;
  std::string thought_;
  StringMap<JsonObject> calls_;
};

Result<> apply(Context& ctx, const Config& config, SubagentProviders& providers) {
  if (config.command.empty()) return fail("INVALID_CONFIG", "command: name the agent's program");
  for (const auto& [ours, theirs] : config.modes) {
    if (const auto mode = from_json<SandboxMode>(Json(ours)); !mode)
      return fail("INVALID_CONFIG", "modes: {}", mode.error().message);
  }
  return add_product<AcpAgent>(ctx, providers, config, "the agent " + config.provider_name);
}

}  // namespace

Plugin subagent_acp_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
