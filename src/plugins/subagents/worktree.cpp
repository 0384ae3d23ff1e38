#include "plugins/subagents/worktree.h"

#include "base/embedded.h"
#include "base/os/file.h"
#include "base/text.h"
#include "plugins/sandbox/policy.h"
#include "plugins/subprocess/subprocess.h"

namespace dsh::subagents {
namespace {

constexpr size_t max_output_bytes = 16'000;
constexpr Millis time_limit{600'000};

Task<std::string> run_script(const Agent& parent, std::vector<std::string> args, Stop stop) {
  auto* subprocess = parent.context().find<Subprocess>();
  const auto* policies = parent.context().find<SandboxPolicy>();
  if (!subprocess || !policies) co_return fail("WORKTREE_FAILED", "a worktree needs the row subprocess");
  const Policy policy = policies->for_session(parent.session());
  if (policy.mode == SandboxMode::read_only)
    co_return fail("WORKTREE_FAILED", "a worktree cannot be used while the session is read-only");

  std::string out;
  std::string errors;
  const auto keep = [&](OutputStream stream, std::string_view bytes) {
    std::string& kept = stream == OutputStream::out ? out : errors;
    if (kept.size() <= max_output_bytes) kept += bytes;
  };
  args.insert(args.begin(),
              {"bash", "-c", std::string(embedded_file("config/shells/worktree.bash").value_or("")), "-"});
  const ProcessExit exit = co_await subprocess->run({.argv = std::move(args),
                                                     .cwd = parent.session().header().cwd,
                                                     .policy = policy,
                                                     .timeout = time_limit,
                                                     .on_output = keep,
                                                     .stop = stop});
  if (exit.aborted) co_return aborted();
  if (exit.exit_code != 0) co_return fail("WORKTREE_FAILED", "git failed: {}", text::one_line(errors, 1000));
  co_return out;
}

}  // namespace

Task<NewWorktree> create_worktree(const Agent& parent, std::string name, Stop stop) {
  const std::string printed = co_await run_script(parent, {"create", name}, std::move(stop));
  std::string_view rest = printed;
  NewWorktree made;
  for (std::string* field : {&made.worktree.root, &made.worktree.base, &made.cwd})
    *field = text::take_until(rest, '\0');
  // The folder becomes writable, so it must be one that the sandbox could make. Nothing else has this new name.
  if (!made.worktree.root.ends_with('/' + name) || os::real_path(made.cwd) != made.cwd ||
      !os::is_within(made.cwd, made.worktree.root))
    co_return fail("WORKTREE_FAILED", "git named a folder that is not the new worktree");
  co_return made;
}

Task<> restore_worktree(const Agent& parent, Worktree worktree, Stop stop) {
  if (!os::status(worktree.root)) co_await run_script(parent, {"restore", worktree.root, worktree.base}, stop);
}

Task<std::string> collect_changes(const Agent& parent, Worktree worktree, Stop stop) {
  if (!os::status(worktree.root)) co_return "";
  const Result<std::string> diff = co_await attempt(run_script(parent, {"diff", worktree.root, worktree.base}, stop));
  if (!diff)
    co_return fmt::format("Its changes are in the worktree {}. No diff could be made: {}", worktree.root,
                          diff.error().message);
  if (diff->empty()) co_return "";
  const std::string_view shown = text::head(*diff, max_output_bytes);
  co_return fmt::format(
      "Its changes are in the worktree {}, and not in your files. To take them, run `git apply` in the repository's "
      "top folder on {}\n\n{}{}",
      worktree.root, worktree.patch_file(), text::clean(shown), shown.size() < diff->size() ? "\n[Cut short.]" : "");
}

Task<> remove_worktree(const Agent& parent, Worktree worktree, Stop stop) {
  if (os::status(worktree.root)) std::ignore = co_await attempt(run_script(parent, {"remove", worktree.root}, stop));
}

}  // namespace dsh::subagents
