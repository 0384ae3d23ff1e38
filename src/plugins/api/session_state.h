// What the API says of an open session.
#pragma once

#include "plugins/host/hosted_session.h"
#include "plugins/plan/plan.h"

namespace dsh::api {

struct SessionState {
  SessionHeader header;
  Summary summary;
  AgentStatus status = AgentStatus::idle;
  CallConfig model;
  SandboxMode permission_mode = SandboxMode::workspace_write;
  bool plan = false;
  Seq next_seq = 0;
  bool created = false;
  std::string permission_preset;

  static SessionState of(const HostedSession& hosted, bool created = false) {
    const Session& session = hosted.session();
    SessionState state{
        session.header(),         *session.find_view<Summary>(), hosted.agent().status(),     hosted.agent().model(),
        hosted.permission_mode(), is_planning(session),          session.progress().next_seq, created};
    state.header.agent_preset = state.header.preset();
    state.permission_preset = hosted.permission_preset();
    return state;
  }

  void describe(Fields& fields) {
    fields.required("sessionId", header.id);
    fields.required("cwd", header.cwd);
    fields.required("preset", header.agent_preset);
    fields.sparse("parentSessionId", header.parent_session);
    fields.sparse("delegationDepth", header.delegation_depth, "From 1 for a subagent.");
    fields.required("createdAt", header.created_at, "In milliseconds since 1970.");
    summary.describe(fields);
    fields.required("status", status);
    fields.required("provider", model.provider);
    fields.required("model", model.model);
    fields.optional("reasoningEffort", model.reasoning_effort);
    fields.optional("maxTokens", model.max_tokens);
    fields.required("permissionMode", permission_mode);
    fields.sparse("permissionPreset", permission_preset, "`custom` if none fits.");
    fields.required("plan", plan);
    fields.required("nextSeq", next_seq, "The number that its next event will have.");
    fields.required("created", created, "This request made the session.");
  }
};

}  // namespace dsh::api
