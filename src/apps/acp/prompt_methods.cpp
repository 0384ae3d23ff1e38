// A prompt from its arrival to its stop reason.
#include "apps/acp/content.h"
#include "apps/acp/editor.h"
#include "base/text.h"

namespace dsh::acp {
namespace {

struct Prompt : OfSession {
  static constexpr std::string_view method = "session/prompt";
  std::vector<PromptBlock> blocks;

  void describe(Fields& fields) {
    OfSession::describe(fields);
    fields.required("prompt", blocks);
  }
};

struct Cancel : OfSession {
  static constexpr std::string_view method = "session/cancel";
};

// Content that the model gets with its next step, as words of the harness.
class Enclosure {
 public:
  Enclosure(Agent& agent, std::vector<Block> content) {
    if (content.empty()) return;
    Message message = Message::from_plugin("acp", "snapshot", "");
    message.content = std::move(content);
    id_ = message.id;
    agent.inject(std::move(message));
  }

  void withdraw(Agent& agent) const { std::ignore = agent.withdraw(id_); }

 private:
  std::string id_;
};

class Prompting {
 public:
  Prompting(Editor& editor, Lease lease)
      : editor_(editor),
        id_(lease->session().id()),
        thread_(editor.find_thread(id_)),
        cancels_before_(thread_->cancels),
        lease_(std::move(lease)) {}

  Task<std::string_view> stop_reason_of(PromptParts parts) {
    ++thread_->open_prompts;
    const Finally done([this] { --thread_->open_prompts; });
    const Result<RunResult> result = co_await attempt(run(std::move(parts)));
    lease_.release();
    editor_.show_changes(*thread_);
    // After a cancel the protocol wants this answer, whatever else went wrong.
    if (is_cancelled()) co_return "cancelled";
    co_return co_await stop_reason(co_await result);
  }

 private:
  bool is_cancelled() const { return thread_->cancels != cancels_before_; }

  Task<RunResult> run(PromptParts parts) {
    std::vector<Block> content = co_await admit_prompt(editor_.services().ctx, std::move(parts.typed), editor_.stop());
    if (thread_->draft) co_await lease_->configure(*thread_->draft);
    thread_->draft.reset();
    if (editor_.mcp_warning == Editor::McpWarning::due) {
      editor_.mcp_warning = Editor::McpWarning::given;
      thread_->updates.warn("The editor's MCP servers are not connected, since dsh has no MCP client.");
    }
    if (const auto* first = std::get_if<TextBlock>(content.data()); first && text::trim(first->text).starts_with('/')) {
      if (std::optional<RunResult> result = co_await run_command(content, parts.context)) co_return std::move(*result);
    }

    const Enclosure context(lease_->agent(), std::move(parts.context));
    Result<std::shared_ptr<Run>> sent = lease_->send(std::move(content), InboxTarget::next_turn);
    if (!sent) context.withdraw(lease_->agent());
    lease_.release();
    co_return co_await lease_->result_of(co_await std::move(sent), editor_, editor_.stop());
  }

  // Nothing, and the lease is still held, if the text is not a command.
  Task<std::optional<RunResult>> run_command(const std::vector<Block>& content, std::vector<Block> context) {
    // A command takes only text, so the rest waits for any work that it begins.
    for (const ImageBlock* image : blocks_of<ImageBlock>(content)) context.emplace_back(*image);
    const Enclosure enclosure(lease_->agent(), std::move(context));
    auto ran = co_await attempt(lease_->run_command(text_of(content), lease_.pass, editor_.stop()));
    if (!ran || !*ran || !(*ran)->work) enclosure.withdraw(lease_->agent());
    std::optional<CommandOutcome> command = co_await std::move(ran);
    if (!command) co_return std::nullopt;

    lease_.release();
    editor_.show_changes(*thread_);
    if (command->said) thread_->updates.say(*command->said);
    RunResult result = co_await lease_->result_of(std::move(*command), editor_, editor_.stop());
    std::ignore = co_await attempt(editor_.show_usage(id_));  // It may have compacted the history.
    co_return result;
  }

  Result<std::string_view> stop_reason(const RunResult& result) const {
    if (result.finish_reason == TurnEnding::completed) return "end_turn";
    if (result.finish_reason == TurnEnding::max_tokens) return "max_tokens";
    if (result.finish_reason == TurnEnding::blocked) return "refusal";
    if (result.finish_reason != TurnEnding::error) return "cancelled";
    const Error error = result.error.value_or(Failure{{"INTERNAL", "the turn failed"}}).error;
    if (error.code != "CONTENT_FILTER" && error.code != "BUDGET_EXCEEDED") return Failed(error);
    thread_->updates.warn(error.message);
    return error.code == "CONTENT_FILTER" ? "refusal" : "max_turn_requests";
  }

  Editor& editor_;
  std::string id_;
  std::shared_ptr<Thread> thread_;
  int cancels_before_;
  Lease lease_;
};

Task<JsonObject> prompt(Prompt params, Editor& editor) {
  const std::string request = to_json_text(editor.peer().current_request());
  editor.session_of_prompt[request] = params.session_id;
  const Finally answered([&] { editor.session_of_prompt.erase(request); });
  Prompting prompting(editor, co_await editor.enter(std::move(params.session_id)));
  const std::string_view reason = co_await prompting.stop_reason_of(split_prompt(std::move(params.blocks)));
  co_return JsonObject{{"stopReason", reason}};
}

Task<> cancel(std::string id, Editor& editor) {
  const Lease lease = co_await editor.enter(id);
  ++editor.find_thread(id)->cancels;
  lease->cancel(false);
}

}  // namespace

void add_prompt_methods(Editor& editor) {
  editor.answer<Prompt>(prompt);
  // Other requests are brief, and just finish.
  editor.peer().listen<CancelRequest>([&editor](const CancelRequest& params, std::string_view /*bytes*/) {
    const auto found = editor.session_of_prompt.find(to_json_text(params.id));
    if (found != editor.session_of_prompt.end())
      editor.spawn([&editor, id = found->second] { return cancel(id, editor); });
  });
  editor.peer().listen<Cancel>([&editor](const Cancel& params, std::string_view /*bytes*/) {
    editor.spawn([&editor, id = params.session_id] { return cancel(id, editor); });
  });
}

}  // namespace dsh::acp
