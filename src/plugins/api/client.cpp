#include "plugins/api/client.h"

#include "plugins/api/messages.h"

namespace dsh {

Task<Lease> ApiClient::open(OpenRequest request) {
  request.defaults = preferences.defaults;
  Lease lease = co_await host().open(std::move(request));
  feed_in(lease);
  co_return lease;
}

void ApiClient::show(const std::string& session_id, const SessionEvent& event) {
  peer().notify(api::Event{session_id, event});
}

void ApiClient::show_status(const std::string& session_id, AgentStatus status) {
  peer().notify(api::Status{{session_id}, status});
}

void ApiClient::show_closed(const std::string& session_id) { peer().notify(api::Closed{{session_id}}); }

Task<ApprovalAnswer> ApiClient::approve(const ApprovalRequest& asked, Stop stop) {
  if (!preferences.approves) co_return fail("NO_PROVIDER", "the client gives no approvals");
  api::Approve params{
      {{root_of(asked.agent).id()}}, asked.tool_name, asked.call_id, asked.arguments, asked.reason, asked.host};
  params.wider_mode = asked.wider_mode;
  if (asked.host.empty())
    params.change = view_of_call(asked.tool_name, asked.arguments, asked.agent.session().header().cwd).change;
  params.offers = asked.offers;
  params.subagent = SubagentName::of(asked.agent);
  co_return co_await request(std::move(params), std::move(stop));
}

Task<Answers> ApiClient::ask(const AskUser& asked, Stop stop) {
  if (!preferences.answers_questions) co_return fail("NO_PROVIDER", "the client answers no questions");
  api::Ask params{{{root_of(asked.agent).id()}}, asked.call_id};
  params.subagent = SubagentName::of(asked.agent);
  for (const Question& question : asked.questions)
    params.questions.push_back({question, params.questions.empty() ? asked.detail : ""});
  api::Ask::Reply reply = co_await request(std::move(params), std::move(stop));
  co_return reply.cancelled ? Answers() : Answers{std::move(reply.answers)};
}

}  // namespace dsh
