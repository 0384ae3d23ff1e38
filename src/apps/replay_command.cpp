// `dsh replay ID`: runs a session's tool calls again in a scratch copy of its folder, and says which results differ.
#include <algorithm>

#include "apps/apps.h"
#include "base/command_line.h"
#include "base/os/folder.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/agent/agents.h"
#include "plugins/approval/approval.h"
#include "plugins/fs/fs.h"
#include "plugins/permissions/permission_presets.h"
#include "plugins/presets/presets.h"
#include "plugins/replay/rerun.h"
#include "plugins/session/sessions.h"
#include "plugins/shell/shell.h"

namespace dsh {
namespace {

constexpr size_t max_line_bytes = 200;

constexpr const char* introduction =
    "Usage: dsh replay [OPTION]... ID\n\n"
    "Runs the session's tool calls again, in a scratch copy of its folder, and exits with 1 if any result differs.\n"
    "It needs no model. Commands can reach the network, as they could the first time.";

struct Config {
  std::vector<std::string> tools{
      "bash",           "edit",          "glob",          "grep",          "job_kill",      "job_list",
      "job_output",     "pwsh",          "read",          "read_image",    "skill",         "str_replace_editor",
      "terminal_close", "terminal_list", "terminal_open", "terminal_read", "terminal_send", "terminal_signal",
      "todo_write",     "write"};
  int max_copy_megabytes = 2000;

  void describe(Fields& fields) {
    fields.optional("tools", tools, "Those that act only through the sandbox. Calls to others are skipped.");
    fields.optional("maxCopyMegabytes", max_copy_megabytes, "A larger folder is refused.").at_least(0);
  }
};

struct Options {
  std::optional<std::string> from;
  bool empty = false;
  bool in_place = false;
  bool all_tools = false;
  bool force = false;
  bool keep = false;
  bool json = false;
};

std::string explain(const CallReport& report) {
  if (report.verdict == Verdict::same) return "";
  const std::string heading = fmt::format("turn {}, step {}: {} {}", report.at.turn, report.at.step,
                                          text::one_line(report.call.name, max_line_bytes),
                                          text::one_line(report.call.arguments, max_line_bytes));
  if (report.verdict == Verdict::skipped) return fmt::format("Skipped {}\n  {}\n", heading, report.reason);
  const auto same =
      static_cast<size_t>(std::ranges::mismatch(report.recorded, report.now).in1 - report.recorded.begin());
  const std::string_view common = std::string_view(report.recorded).substr(0, same);
  const size_t start = same - text::tail(common.substr(common.rfind('\n') + 1), max_line_bytes / 2).size();
  const auto excerpt = [&](std::string_view text) {
    return to_json_text(std::string(text::head(text.substr(start), max_line_bytes)));
  };
  return fmt::format("Differs at {}\n  from line {}\n  recorded: {}\n  now:      {}\n", heading,
                     std::ranges::count(common, '\n') + 1, excerpt(report.recorded), excerpt(report.now));
}

struct Replayer {
  Context& ctx;
  const Config& config;
  Sessions& sessions;
  Agents& agents;
  AgentPresets& presets;
  Tools& tools;
  SandboxPolicy& policies;

  Result<> check_confined(const std::string& scratch, const std::string& own_folder) const {
    const Policy policy = policy_for_new_session(ctx, policies, scratch);
    const bool is_temporary = os::is_within(own_folder, "/tmp") ||
                              os::is_within(own_folder, DSH_TRY(os::real_path(os::temporary_directory())));
    std::string gap;
    if (is_temporary && os::status(own_folder)) gap = "the sandbox lets commands write in the temporary folder";
    for (const std::string& root : policy.further_roots) {
      if (os::is_within(own_folder, root) || os::is_within(root, own_folder)) gap = "writableRoots has " + root;
    }
    if (policy.workspace != scratch) gap = "the sandbox has a fixed workspaceRoot";
    if (policy.mode == SandboxMode::danger_full_access) gap = "the sandbox is off";
    if (policy.mode == SandboxMode::read_only) gap.clear();
    const auto* shell = ctx.find<Shell>();
    const auto* fs = ctx.find<Fs>();
    if ((shell && shell->ignores_policy()) || (fs && fs->ignores_policy()))
      gap = "the shell or the file tools run unconfined";
    if (gap.empty()) return {};
    return fail("REPLAY_UNSAFE", "a replay could change {}, because {}. --force runs it all the same.", own_folder,
                gap);
  }

  // What the sandbox hides stays out of the copy, where it would have another name and so be open.
  Result<> fill(const std::string& scratch, const std::string& from, const std::vector<std::string>& hidden) const {
    const Result<os::FileStatus> status = os::status(from);
    if (!status || status->kind != os::FileKind::directory)
      return fail("INVALID_WORKSPACE", "there is no folder {} to copy; give --from FOLDER, or --empty", from);
    if (os::is_within(scratch, from) || os::measure_tree(from).bytes > int64_t{config.max_copy_megabytes} * 1'000'000) {
      return fail("TOO_LARGE", "{} holds more than {} MB, or the temporary folder; give --from FOLDER, or --empty",
                  from, config.max_copy_megabytes);
    }
    DSH_TRY(os::copy_tree(from, scratch, hidden));
    // In a worktree this is a file that leads git to the real repository.
    const Result<os::FileStatus> git = os::status(scratch + "/.git");
    return git && git->kind == os::FileKind::file ? os::remove_tree(scratch + "/.git") : Result<>();
  }

  Task<int> compare(SessionLog& log, std::string folder, const Options& options, Stop stop) const {
    co_await presets.load(log.header().preset());
    Agent& agent = agents.create(co_await sessions.create(std::move(folder), log.header().agent_preset), {});
    const std::string id = agent.id();
    // No rule may let a replayed call out of its copy.
    if (auto* approval = agent.context().find<Approval>()) approval->set_policy(agent.session(), AskPolicy::never);
    std::map<Verdict, int> counts;
    const auto may_run = [&](std::string_view tool) {
      return options.all_tools || std::ranges::count(config.tools, tool) > 0;
    };
    const auto on_call = [&](const CallReport& report) {
      ++counts[report.verdict];
      return print_text(options.json ? to_json_text(report) + '\n' : explain(report));
    };
    const Result<> ran = co_await attempt(rerun_calls({log, may_run, on_call}, agent, tools, policies, stop));
    std::ignore = co_await attempt(agents.dispose(id));
    std::ignore = co_await attempt(sessions.remove(id));
    co_await ran;
    const std::string summary = fmt::format("Calls: {} the same, {} different, {} skipped.", counts[Verdict::same],
                                            counts[Verdict::different], counts[Verdict::skipped]);
    if (!options.json) co_await print_text(summary + '\n');
    co_return counts[Verdict::different] == 0 ? 0 : 1;
  }

  Task<int> run(std::vector<std::string> args, Stop stop) const {
    Options options;
    CommandLine line(introduction);
    line.option("from", "FOLDER", options.from,
                "Copy this folder instead, such as a checkout of where the session began.");
    line.flag("empty", options.empty, "Start in an empty folder.");
    line.flag("in-place", options.in_place, "Work in the session's own folder, and so change it again.");
    line.flag("all-tools", options.all_tools, "Also run the tools that act outside the sandbox.");
    line.flag("force", options.force, "Go on where the sandbox cannot protect the session's own folder.");
    line.flag("keep", options.keep, "Leave the scratch folder.");
    line.flag("json", options.json, "Print a JSON line for each call.");
    const auto words = co_await line.parse(std::move(args));
    if (!words) co_return 0;
    if (words->size() != 1 || int{options.from.has_value()} + int{options.empty} + int{options.in_place} > 1)
      co_return fail("USAGE", "give one session, and at most one of --from, --empty and --in-place; see --help");

    const auto log = co_await sessions.open(words->front(), Access::read);
    const std::string own_folder = log->header().cwd;
    if (options.in_place) {
      if (!os::status(own_folder)) co_return fail("INVALID_WORKSPACE", "the session's folder, {}, is gone", own_folder);
      tell_user("replaying in the session's own folder, " + own_folder);
      co_return co_await compare(*log, own_folder, options, stop);
    }
    const std::string scratch = co_await os::make_temporary_directory("dsh-replay-");
    bool keeps = false;
    const Finally clean_up([&] { std::ignore = keeps ? Result<>() : os::remove_tree(scratch); });
    if (!options.force) co_await check_confined(scratch, own_folder);
    const std::string from = co_await os::real_path(options.from.value_or(own_folder));
    const auto* sandbox = ctx.find<Sandbox>();
    const std::vector<std::string> hidden = sandbox ? sandbox->hidden_paths() : std::vector<std::string>();
    if (!options.empty) co_await blocking([&] { return fill(scratch, from, hidden); });
    keeps = options.keep;
    tell_user(fmt::format("replaying in {}, {}", scratch,
                          options.empty ? "which is empty" : "a copy of " + from + " as it is now"));
    co_return co_await compare(*log, scratch, options, stop);
  }
};

Result<> apply(Context& ctx, const Config& config, Apps& apps, Sessions& sessions, Agents& agents,
               AgentPresets& presets, Tools& tools, SandboxPolicy& policies) {
  const auto& replayer = ctx.own<Replayer>(ctx, config, sessions, agents, presets, tools, policies);
  DSH_TRY(apps.registry.add(ctx, "replay", {std::bind_front(&Replayer::run, &replayer)}));
  return {};
}

}  // namespace

Plugin replay_command_plugin() {
  return define_plugin<apply>(
      {.optional = true, .finds = {Approval::key, Fs::key, PermissionPresets::key, Sandbox::key, Shell::key}});
}

}  // namespace dsh
