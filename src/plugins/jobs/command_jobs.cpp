// /jobs and /background.
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/commands/commands.h"
#include "plugins/jobs/jobs.h"

namespace dsh {
namespace {

std::string lines_of(const std::vector<JobInfo>& jobs) {
  std::vector<std::string> lines(jobs.size());
  std::ranges::transform(jobs, lines.begin(), &JobInfo::line);
  return jobs.empty() ? "There are no jobs." : text::join(lines, "\n");
}

Result<> apply(Context& ctx, Commands& commands, Jobs& jobs) {
  const auto list = [&](CommandCall& call) -> Task<std::string> {
    co_return lines_of((co_await jobs.list(call.agent)).jobs);
  };
  const auto send = [&](CommandCall& call) -> Task<std::string> {
    co_return lines_of(co_await jobs.send_to_background(call.agent));
  };
  DSH_TRY(commands.add(ctx, "jobs", {.description = "List the background jobs.", .run = list}));
  DSH_TRY(commands.add(ctx, "background", {.description = "Send the running command to the background.", .run = send}));
  return {};
}

}  // namespace

Plugin command_jobs_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
