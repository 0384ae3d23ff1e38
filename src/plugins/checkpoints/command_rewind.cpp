// `/rewind` and `/diff`
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/checkpoints/rewind.h"
#include "plugins/commands/commands.h"

namespace dsh {
namespace {

constexpr const char* rewind_hint = "[turn] [--files|--conversation|--undo|--list] [--yes]";

Result<RewindWords> parse_words(std::string_view args) {
  RewindWords words;
  const StringMap<bool*> flags{{"--files", &words.files},
                               {"--conversation", &words.conversation},
                               {"--undo", &words.undo},
                               {"--list", &words.list},
                               {"--yes", &words.yes}};
  while (!(args = text::trim(args)).empty()) {
    const std::string_view word = text::take_until(args, ' ');
    if (const auto flag = flags.find(word); flag != flags.end()) {
      *flag->second = true;
    } else if (words.turn || !parse_turn(word)) {
      return fail("USAGE", "/rewind takes {}", rewind_hint);
    } else {
      words.turn = word;
    }
  }
  return words;
}

Task<std::string> run_rewind(Context& ctx, Rewind& rewind, CommandCall& call) {
  const RewindWords words = co_await parse_words(call.args);
  const RewindRequest request = co_await words.request();
  if (words.list) {
    std::string lines;
    for (const TurnSummary& turn : co_await rewind.list(call.agent.id())) lines += turn.line();
    co_return lines.empty() ? "The session has no turn yet." : lines;
  }
  if (!words.yes) {
    const RewindReport report = co_await rewind.preview(call.agent.id(), request, call.stop);
    if (report.does_nothing() && !report.undo) co_return report.text();
    co_return fmt::format("{}\nTo do it: /rewind {}{}--yes", report.text(), call.args, call.args.empty() ? "" : " ");
  }
  const RewindReport report = co_await rewind.apply(call.agent.session(), request, "", call.stop);
  // The command's own end is still to be logged, which would make this session the latest again.
  call.agent.context().spawn([&ctx, &rewind, &session = call.agent.session(), next = report.session_id] -> Task<> {
    const Context::Hold alive(ctx);
    co_await sleep_for(Millis(0));
    co_await rewind.move_on(session, next);
  });
  if (!report.failed.empty()) co_return fail("REWIND_INCOMPLETE", "some files were not restored.\n{}", report.text());
  co_return report.text() + (report.undo || report.does_nothing() ? "" : "To take this back: /rewind --undo --yes");
}

Task<std::string> run_diff(Rewind& rewind, CommandCall& call) {
  std::optional<int> turn;
  if (call.args != "all") turn = call.args.empty() ? 0 : co_await parse_turn(call.args);
  co_return (co_await rewind.diff(call.agent.id(), turn, call.stop)).text();
}

Result<> apply(Context& ctx, Commands& commands, Rewind& rewind) {
  DSH_TRY(commands.add(ctx, "rewind",
                       {"Go back to before a turn; without --yes, show what that would do.", rewind_hint,
                        std::bind_front(run_rewind, std::ref(ctx), std::ref(rewind))}));
  DSH_TRY(commands.add(ctx, "diff",
                       {"Show what the last turn, another, or all changed in the files.", "[turn|all]",
                        std::bind_front(run_diff, std::ref(rewind))}));
  return {};
}

}  // namespace

Plugin command_rewind_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
