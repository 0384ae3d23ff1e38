// What stands beside a conversation: its to-dos, goal, jobs and figures. Looking opens no session.
#include "kernel/plugin.h"
#include "plugins/api/api.h"
#include "plugins/api/messages.h"
#include "plugins/compaction/token_meter.h"
#include "plugins/goal/current_goal.h"
#include "plugins/jobs/jobs.h"
#include "plugins/model_choice/chosen_model.h"
#include "plugins/stats/stats.h"
#include "plugins/todo/latest_list.h"

namespace dsh {
namespace {

struct Overview {
  SessionHeader header;
  Summary summary;
  ChosenModel model;
  std::vector<Todo> todos;
  GoalStatus goal;
  std::vector<JobInfo> jobs;
  ContextUse context;

  void describe(Fields& fields) {
    fields.required("cwd", header.cwd);
    fields.required("preset", header.agent_preset);
    fields.sparse("parentSessionId", header.parent_session);
    fields.sparse("delegationDepth", header.delegation_depth, "From 1 for a subagent.");
    summary.describe(fields);
    fields.sparse("provider", model.provider, "Of the latest request or choice.");
    fields.sparse("model", model.model);
    fields.required("todos", todos);
    fields.optional("goal", goal.goal);
    fields.required("goalRounds", goal.rounds_started);
    fields.required("goalArmed", goal.armed, "Further rounds will start by themselves.");
    fields.required("jobs", jobs);
    fields.required("contextTokens", context.tokens, "Of the next request. Only a guess while the session is closed.");
    fields.optional("contextWindow", context.window);
  }
};

struct GetOverview : api::OfSession {
  static constexpr std::string_view method = "session/overview";
  static constexpr std::string_view doc = "Its to-dos, goal, jobs and use of the context. It opens nothing.";
  using Reply = Overview;
};

struct GetStats : api::OfSession {
  static constexpr std::string_view method = "session/stats";
  static constexpr std::string_view doc = "Its tokens, speed and cost, with its subagents'. It opens nothing.";
  using Reply = StatsReport;
};

struct KillJob : api::OfSession {
  static constexpr std::string_view method = "session/job/stop";
  static constexpr std::string_view doc = "Asks a background job to end.";
  using Reply = JobInfo;

  std::string job_id;

  void describe(Fields& fields) {
    OfSession::describe(fields);
    fields.required("jobId", job_id);
  }
};

struct Overviews {
  Sessions& sessions;
  SessionStats& stats;
  TokenMeter& meter;
  Goals& goals;
  Jobs& jobs;

  Task<Overview> of_open(Agent& agent) const {
    Session& session = agent.session();
    Overview overview{session.header(), *co_await session.view<Summary>(), *co_await session.view<ChosenModel>()};
    overview.todos = (co_await session.view<LatestList>())->todos;
    overview.goal = co_await goals.status(agent);
    overview.jobs = (co_await jobs.list(agent)).jobs;
    overview.context = co_await meter.measure(agent);
    co_return overview;
  }

  Task<Overview> of_stored(SessionLog& log) const {
    Overview overview{log.header(), co_await sessions.inspect<Summary>(log),
                      co_await sessions.inspect<ChosenModel>(log)};
    overview.todos = (co_await sessions.inspect<LatestList>(log)).todos;
    const auto goal = co_await sessions.inspect<CurrentGoal>(log);
    overview.goal = {goal.goal, goal.rounds_started};
    const auto surface = co_await sessions.inspect<Surface>(log);
    if (surface.header) overview.context.tokens = estimate_tokens(*surface.header);
    for (const auto& message : surface.transcript->messages) overview.context.tokens += estimate_tokens(*message);
    if (surface.context) overview.context.window = surface.context->context_window;
    co_return overview;
  }

  Task<Overview> get(GetOverview params, ApiClient& client) const {
    Overview overview;
    if (const Lease lease = co_await client.host().find(params.session_id); lease.session) {
      overview = co_await of_open(lease->agent());
    } else {
      overview = co_await of_stored(*co_await sessions.open(params.session_id, Access::read));
    }
    overview.header.agent_preset = overview.header.preset();
    co_return overview;
  }

  Task<StatsReport> count(GetStats params, ApiClient& client) const {
    if (const Lease lease = co_await client.host().find(params.session_id); lease.session)
      co_await lease->session().flush(Durability::written);
    int64_t counted = 0;
    const Totals totals = co_await stats.totals_of_tree(std::move(params.session_id), counted);
    co_return stats.report(totals, counted);
  }

  Task<JobInfo> stop_job(KillJob params, ApiClient& client) const {
    const Lease lease = co_await client.open({std::move(params.session_id)});
    co_return co_await jobs.kill(lease->agent(), std::move(params.job_id), "stopped by the user");
  }
};

Result<> apply(Context& ctx, Api& api, Sessions& sessions, SessionStats& stats, TokenMeter& meter, Goals& goals,
               Jobs& jobs) {
  sessions.project<LatestList>(ctx);
  const auto* overviews = &ctx.own<Overviews>(sessions, stats, meter, goals, jobs);
  DSH_TRY(api.add<GetOverview>(ctx, std::bind_front(&Overviews::get, overviews)));
  DSH_TRY(api.add<GetStats>(ctx, std::bind_front(&Overviews::count, overviews)));
  DSH_TRY(api.add<KillJob>(ctx, std::bind_front(&Overviews::stop_job, overviews)));
  return {};
}

}  // namespace

Plugin api_overview_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
