// One connection to the API.
#pragma once

#include "base/os/system.h"
#include "plugins/host/rpc_viewer.h"

namespace dsh {

class ApiClient : public RpcViewer {
 public:
  using RpcViewer::RpcViewer;

  // From `initialize`.
  struct Preferences {
    SessionDefaults defaults;
    EventDetail events = EventDetail::all;
    bool approves = false;
    bool answers_questions = false;
  } preferences;
  bool watches_activity = false;

  // Opens the session with this client's defaults, and follows it.
  Task<Lease> open(OpenRequest request);
  std::shared_ptr<Feed> feed_in(const Lease& lease) { return lease->attach(*this, preferences.events); }

  // Tells the client if the answer stops being wanted.
  template <class Request>
  Task<typename Request::Reply> request(Request params, Stop stop) {
    params.request_id = os::random_uuid();
    const typename Request::Cancelled cancelled{{{params.session_id}, params.request_id}};
    auto reply = co_await attempt(peer().call(std::move(params), stop));
    if (!reply && stop.stop_requested()) peer().notify(cancelled);
    co_return (co_await std::move(reply)).value;
  }

  void show(const std::string& session_id, const SessionEvent& event) override;
  void show_status(const std::string& session_id, AgentStatus status) override;
  void show_closed(const std::string& session_id) override;
  Task<ApprovalAnswer> approve(const ApprovalRequest& asked, Stop stop) override;
  Task<Answers> ask(const AskUser& asked, Stop stop) override;
};

}  // namespace dsh
