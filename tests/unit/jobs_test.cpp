// What headless cannot show, because it ends when the agent is idle.
#include "plugins/jobs/jobs.h"

#include "plugins/commands/commands.h"
#include "stage.h"
#include "support.h"

namespace dsh::test {
namespace {

JobSpec job_until(Stage& stage, const Stop& done) {
  return {&stage.ctx, "test", "a job", SandboxMode::read_only, [done](JobLink link) -> Task<JobEnding> {
            Canceller either(link.stop);
            const OnStop on_done(done, [&] { either.cancel(); });
            std::ignore = co_await attempt(sleep_for(Millis(600'000), either.token()));
            co_return JobEnding();
          }};
}

Task<> run_one_job(Stage& stage, Agent& agent) {
  Jobs& jobs = *stage.ctx.find<Jobs>();
  Canceller done;
  co_await jobs.start(agent, job_until(stage, done.token()));
  done.cancel();
  while (!(co_await jobs.list(agent)).jobs.back().finished_at) co_await next_pass();
  co_await agent.until_idle();
}

TEST(Jobs, AnEndingWakesAnIdleOwnerThreeTimesBetweenTheUsersMessages) {
  run(Stage::play([](Stage& stage) -> Task<> {
    Agent& agent = *co_await stage.new_agent();
    for (int count = 0; count < 5; ++count) co_await run_one_job(stage, agent);
    EXPECT_EQ(stage.model.requests.size(), 3U);
    EXPECT_EQ(agent.session().inbox().next_step.size(), 2U);

    agent.queue(Message::from_user("go on"));
    co_await agent.until_idle();
    co_await run_one_job(stage, agent);
    EXPECT_EQ(stage.model.requests.size(), 5U);
  }));
}

TEST(Jobs, OnlyTheOwnerSeesAJobAndTheCommandSendsWorkToTheBackground) {
  run(Stage::play([](Stage& stage) -> Task<> {
    Agent& owner = *co_await stage.new_agent();
    Agent& other = *co_await stage.new_agent();
    Jobs& jobs = *stage.ctx.find<Jobs>();
    Canceller call;
    TaskScope waiting;
    waiting.spawn([&] -> Task<> {
      const auto job = co_await jobs.run_in_foreground(owner, job_until(stage, {}), call.token());
      EXPECT_EQ(job.value().id, "test-1");
    });
    EXPECT_EQ(co_await stage.ctx.find<Commands>()->run(owner, "/background", {}), "test-1 [running] a job");
    call.cancel();
    co_await waiting.join();
    EXPECT_EQ((co_await jobs.read(owner, "test-1", Millis(1), {})).job.status, JobStatus::running);
    EXPECT_EQ((co_await attempt(jobs.kill(other, "test-1", ""))).error().code, "JOB_NOT_FOUND");
  }));
}

}  // namespace
}  // namespace dsh::test
