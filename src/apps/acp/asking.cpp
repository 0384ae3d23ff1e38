// What the editor is asked: permission for a call, and the model's questions.
#include <algorithm>

#include "apps/acp/content.h"
#include "apps/acp/editor.h"
#include "base/encoding.h"
#include "base/text.h"
#include "plugins/agent/lineage.h"
#include "plugins/fs/fs.h"

namespace dsh::acp {
namespace {

constexpr size_t max_compared_bytes = 1 << 20;

struct RequestPermission : OfSession {
  static constexpr std::string_view method = "session/request_permission";

  Json tool_call;
  std::vector<Json> options;

  void offer(std::string_view id, std::string_view name, bool allows) {
    options.emplace_back(JsonObject{{"optionId", id}, {"name", name}, {"kind", allows ? "allow_once" : "reject_once"}});
  }
  void offer(const ApprovalOffer& lasting) {
    const char* name =
        lasting.remember == Remember::session ? "Allow for this session" : "Always allow in this project";
    options.emplace_back(JsonObject{{"optionId", id_of(lasting)}, {"name", name}, {"kind", "allow_always"}});
  }
  static std::string id_of(const ApprovalOffer& lasting) { return fmt::format("allow-{}", name_of(lasting.remember)); }
  void describe(Fields& fields) {
    OfSession::describe(fields);
    fields.required("toolCall", tool_call);
    fields.required("options", options);
  }
};

struct Elicit : OfSession {
  static constexpr std::string_view method = "elicitation/create";

  std::string call_id;
  std::string message;
  Json schema;
  std::string mode = "form";

  void describe(Fields& fields) {
    OfSession::describe(fields);
    fields.required("toolCallId", call_id);
    fields.required("mode", mode);
    fields.required("message", message);
    fields.required("requestedSchema", schema);
  }
};

// A subagent's call is not among the editor's, so it appears as one of its own that names the child.
struct Asker {
  std::string session_id;
  std::string call_id;
  std::string heading;

  Asker(const Agent& agent, const std::string& call, const Updates& updates) : session_id(root_of(agent).id()) {
    const std::optional<SubagentName> child = SubagentName::of(agent);
    call_id = child ? fmt::format("{}/{}", child->session_id, call) : updates.id_of_call(call);
    if (child) heading = fmt::format("Subagent \"{}\": ", child->label);
  }
};

// The id of the option that was selected, if any.
Task<std::optional<std::string>> choose(RpcPeer& peer, RequestPermission request, Stop stop) {
  const Json reply = (co_await peer.call(std::move(request), std::move(stop))).value;
  const Json& outcome = member(reply, "outcome");
  if (string_of(member(outcome, "outcome")) != "selected") co_return std::nullopt;
  co_return std::string(string_of(member(outcome, "optionId")));
}

// Without the text that it replaces, a change would look like a new file.
Task<std::string> read_current(const Services& services, const Agent& agent, std::string path, Stop stop) {
  auto* files = services.ctx.find<Fs>();
  if (!files) co_return fail("MISSING_SERVICE", "there is no file service");
  const FileSlice file = co_await files->read(services.policies.for_session(agent.session()), std::move(path), 0,
                                              max_compared_bytes + 1, std::move(stop));
  if (file.bytes.size() > max_compared_bytes) co_return fail("FS_TOO_LARGE", "it is too large");
  co_return (co_await decode_text(file.bytes)).text;
}

// The model's ids for its questions could collide with a second field's, so they are numbered.
std::string choice_key(size_t index) { return fmt::format("answer{}", index + 1); }
std::string words_key(size_t index) { return choice_key(index) + "_text"; }

JsonObject choice_field(const Question& question) {
  JsonArray options;
  for (const Question::Option& option : question.options) {
    JsonObject entry{{"const", option.label}, {"title", option.label}};
    if (!option.description.empty()) entry["description"] = option.description;
    options.push_back(std::move(entry));
  }
  JsonObject field{{"type", question.multi_select ? "array" : "string"}, {"title", question.question}};
  (question.multi_select ? field["items"].emplace_object()["anyOf"] : field["oneOf"]) = std::move(options);
  return field;
}

Task<Answers> ask_with_form(RpcPeer& peer, const AskUser& asked, Asker asker, Stop stop) {
  const std::vector<Question>& questions = asked.questions;
  JsonObject fields;
  for (size_t index = 0; index < questions.size(); ++index) {
    const Question& question = questions[index];
    if (!question.options.empty()) fields[choice_key(index)] = choice_field(question);
    fields[words_key(index)] = JsonObject{
        {"type", "string"}, {"title", question.options.empty() ? question.question : "Or in your own words"}};
  }
  std::string message = questions.size() == 1 ? questions.front().question : "The agent has some questions.";
  if (!asked.detail.empty()) message = fmt::format("{}\n\n{}", asked.detail, message);
  Elicit request{{asker.session_id},
                 asker.call_id,
                 asker.heading + message,
                 JsonObject{{"type", "object"}, {"properties", std::move(fields)}}};
  const Json reply = (co_await peer.call(std::move(request), std::move(stop))).value;

  Answers given;
  if (string_of(member(reply, "action")) != "accept") co_return given;
  const Json& content = member(reply, "content");
  for (size_t index = 0; index < questions.size(); ++index) {
    Answer& answer = given.answers.emplace_back(questions[index].id);
    const Json& chosen = member(content, choice_key(index));
    if (!string_of(chosen).empty()) answer.selected.emplace_back(string_of(chosen));
    for (const Json& label : array_of(chosen)) answer.selected.emplace_back(string_of(label));
    answer.custom = text::trim(string_of(member(content, words_key(index))));
  }
  co_return given;
}

Task<Answers> ask_with_buttons(RpcPeer& peer, const AskUser& asked, Asker asker, Stop stop) {
  const auto needs_form = [](const Question& question) { return question.options.empty() || question.multi_select; };
  if (std::ranges::any_of(asked.questions, needs_form)) co_return fail("NO_PROVIDER", "the editor has no forms");
  // Of something to review, only the first option lets the work go on.
  const bool is_review = !asked.detail.empty();
  Answers given;
  for (const Question& question : asked.questions) {
    RequestPermission request{{asker.session_id}};
    std::string detail = asked.detail;
    for (const Question::Option& option : question.options) {
      request.offer(std::to_string(request.options.size()), option.label, !is_review || request.options.empty());
      if (!option.description.empty()) detail += fmt::format("\n- {}: {}", option.label, option.description);
    }
    if (!is_review) request.offer("skip", "Skip", false);
    JsonObject call{{"toolCallId", asker.call_id}, {"title", asker.heading + question.question}};
    JsonArray& content = call["content"].emplace_array();
    if (!detail.empty()) content.push_back(markdown_item(detail));
    request.tool_call = std::move(call);

    const std::optional<std::string> chosen = co_await choose(peer, std::move(request), stop);
    if (!chosen) break;
    for (size_t index = 0; index < question.options.size(); ++index) {
      if (*chosen == std::to_string(index)) given.answers.push_back({question.id, {question.options[index].label}});
    }
  }
  co_return given;
}

}  // namespace

Task<ApprovalAnswer> Editor::approve(const ApprovalRequest& asked, Stop stop) {
  const std::shared_ptr<Thread> thread = threads_.at(root_of(asked.agent).id());
  const Asker asker(asked.agent, asked.call_id, thread->updates);
  CallView view = view_of_call(asked.tool_name, asked.arguments, asked.agent.session().header().cwd);
  view.title.insert(0, asker.heading);
  JsonArray content;
  content.push_back(verbatim_item(view.particulars));
  if (!asked.reason.empty()) content.push_back(verbatim_item(text::printable(asked.reason)));
  if (!asked.offers.empty())
    content.push_back(verbatim_item("A lasting answer adds the rule\n" + text::printable(asked.offers.back().rule)));
  if (view.change && !view.change->before) {
    Result<std::string> current = co_await attempt(read_current(services_, asked.agent, view.file, stop));
    if (current) {
      view.change->before = std::move(*current);
    } else if (current.error().code != "FS_NOT_FOUND") {
      content.push_back(markdown_item("This replaces whatever the file holds now, which cannot be shown."));
    }
  }
  if (view.change) content.push_back(diff_item(*view.change));

  JsonObject call = call_fields(asker.call_id, asked.tool_name, view, asked.arguments);
  call["status"] = "pending";
  call["content"] = std::move(content);
  RequestPermission request{{asker.session_id}, std::move(call)};
  request.offer("allow-once", asked.host.empty() ? "Allow once" : "Allow for this session", true);
  for (const ApprovalOffer& lasting : asked.offers) request.offer(lasting);
  request.offer("reject-once", "Reject", false);

  const std::optional<std::string> chosen = co_await choose(peer(), std::move(request), std::move(stop));
  if (!chosen) co_return {ApprovalOutcome::cancelled};
  const auto taken = std::ranges::find(asked.offers, *chosen, RequestPermission::id_of);
  if (*chosen != "allow-once" && taken == asked.offers.end()) co_return {ApprovalOutcome::rejected};
  thread->updates.send("tool_call_update", {{"toolCallId", asker.call_id},
                                            {"status", asker.heading.empty() ? "in_progress" : "completed"}});
  co_return {ApprovalOutcome::allowed_once,
             taken == asked.offers.end() ? std::nullopt : std::optional(taken->remember)};
}

Task<Answers> Editor::ask(const AskUser& asked, Stop stop) {
  Asker asker(asked.agent, asked.call_id, threads_.at(root_of(asked.agent).id())->updates);
  return (abilities.forms ? ask_with_form : ask_with_buttons)(peer(), asked, std::move(asker), std::move(stop));
}

}  // namespace dsh::acp
