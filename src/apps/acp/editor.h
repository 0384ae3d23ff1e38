// The connection to an editor, and the sessions that it has open.
#pragma once

#include <set>

#include "apps/acp/choices.h"
#include "apps/acp/updates.h"
#include "plugins/credentials/credentials.h"
#include "plugins/host/rpc_viewer.h"

namespace dsh::acp {

struct Services {
  Context& ctx;
  SessionHost& host;
  Llm& llm;
  Credentials& credentials;
  Commands& commands;
  SandboxPolicy& policies;
  ModelChoice model;  // From the row's config.
  std::string_view version;
};

// What the editor knows of one session.
struct Thread {
  Thread(RpcPeer& peer, const Abilities& abilities, const std::shared_ptr<HostedSession>& session)
      : hosted(session), updates(peer, abilities, session->session().header()), choices(Choices::of(*session)) {}

  std::shared_ptr<HostedSession> hosted;
  Updates updates;
  Choices choices;
  std::string title;
  // Set until a new session's first prompt. Its settings wait here, since logging them would store the session.
  std::optional<SessionSettings> draft;
  int open_prompts = 0;
  int cancels = 0;
};

struct OfSession {
  using Reply = Json;

  std::string session_id;

  void describe(Fields& fields) { fields.required("sessionId", session_id); }
};

struct CancelRequest {
  static constexpr std::string_view method = "$/cancel_request";
  Json id;

  void describe(Fields& fields) { fields.required("requestId", id); }
};

class Editor : public RpcViewer {
 public:
  Editor(const Services& services, RpcPeer& peer) : RpcViewer(services.host, peer), services_(services) {}

  const Services& services() const { return services_; }
  Abilities abilities;
  StringMap<std::string> session_of_prompt;  // By the request's id, as JSON.
  enum class McpWarning : uint8_t { needless, due, given } mcp_warning = McpWarning::needless;

  template <class Method>
  void answer(Task<JsonObject> (*handler)(Method, Editor&)) {
    peer().serve<Method>([this, handler](Method params, const std::string& /*bytes*/) -> RpcPeer::Replied<Method> {
      co_return {Json(co_await handler(std::move(params), *this))};
    });
  }

  // Fails if the model of new sessions cannot be used, as when its key is missing. Sends nothing.
  Task<> check_key() const;
  // Follows the session from now on.
  Thread& adopt(const Lease& lease);
  // The answer to a request that has opened the session. Its commands and further models follow that answer.
  JsonObject introduce(Thread& thread);
  std::shared_ptr<Thread> find_thread(std::string_view id) const;
  // Fails with SESSION_NOT_FOUND unless the editor has opened it.
  Task<Lease> enter(std::string id);
  // A session that was never prompted is removed.
  Task<> close(std::string id);
  Task<> close_drafts();

  JsonArray config_options(const Thread& thread) const { return thread.choices.config_options(models_); }
  void show_choices(Thread& thread, Choices choices);
  // Sends whichever of the mode, the options and the title has changed.
  void show_changes(Thread& thread);
  Task<> show_usage(std::string id);
  void show_notice(std::string_view words) const;

  void show(const std::string& session_id, const SessionEvent& event) override;
  void show_status(const std::string& /*session_id*/, AgentStatus /*status*/) override {}
  void show_closed(const std::string& session_id) override { threads_.erase(session_id); }
  Task<ApprovalAnswer> approve(const ApprovalRequest& asked, Stop stop) override;
  Task<Answers> ask(const AskUser& asked, Stop stop) override;

 private:
  // A feed that is behind can show events while their session is being closed, and a prompt can end after it has been
  // opened anew.
  bool is_live(const Thread& thread) const {
    return thread.hosted->is_open() && host().status_of(thread.updates.session_id());
  }
  Task<> show_commands(std::string id);
  void ask_for_models(const std::string& route, bool is_in_use);
  void show_models(const std::string& route, std::vector<ModelInfo> models);

  const Services& services_;
  StringMap<std::shared_ptr<Thread>> threads_;
  KnownModels models_;
  std::set<std::string> routes_being_asked_;
};

void add_session_methods(Editor& editor);
void add_prompt_methods(Editor& editor);

}  // namespace dsh::acp
