// The six terminal tools.
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/jobs/jobs.h"
#include "plugins/shell/report.h"
#include "plugins/terminal/terminals.h"
#include "plugins/tools/path_argument.h"
#include "plugins/tools/tools.h"

namespace dsh {
namespace {

struct OpenArgs {
  std::string type = "shell";
  std::string name;
  std::string cwd;

  void describe(Fields& fields) {
    fields.optional("type", type);
    fields.sparse("name", name, "A label, which also serves as its sessionId.");
    fields.sparse("cwd", cwd, "Defaults to the workspace.");
  }
};

struct Named {
  std::string id;

  void describe(Fields& fields) { fields.required("sessionId", id); }
};

struct SendArgs : Named {
  std::string text;
  bool submit = true;
  bool in_background = false;

  void describe(Fields& fields) {
    Named::describe(fields);
    fields.required("text", text, "Keys are their characters: \\u0003 is Ctrl-C, \\u001b is Escape.");
    fields.optional("submit", submit, "Press Enter after the text.");
    fields.sparse("run_in_background", in_background, "Wait as a job, until the terminal asks for input again.");
  }
};

struct ReadArgs : Named {
  int offset = 0;
  int count = 500;

  void describe(Fields& fields) {
    Named::describe(fields);
    fields.optional("offset", offset, "How many of the newest lines to leave out.").at_least(0);
    fields.optional("count", count, "The most lines to show.").at_least(1);
  }
};

enum class Signal : uint8_t { interrupt, terminate, kill, suspend, hang_up };
constexpr auto names_of(Signal /*tag*/) {
  return std::to_array<std::string_view>({"SIGINT", "SIGTERM", "SIGKILL", "SIGTSTP", "SIGHUP"});
}

struct SignalArgs : Named {
  Signal signal = Signal::interrupt;

  void describe(Fields& fields) {
    Named::describe(fields);
    fields.required("signal", signal);
  }
};

struct Viewport {
  TerminalInfo terminal;
  ScreenText screen;
  std::optional<WaitReason> reason;
  std::string job_id;

  void describe(Fields& fields) {
    terminal.describe(fields);
    fields.required("viewport", screen.text);
    fields.required("truncated", screen.truncated);
    fields.sparse("cursor", screen.cursor);
    fields.optional("waitReason", reason);
    fields.sparse("jobId", job_id);
  }
};

struct Delivered {
  int group = 0;

  void describe(Fields& fields) { fields.required("targetPgid", group); }
};

struct Listing {
  std::vector<TerminalInfo> terminals;

  void describe(Fields& fields) { fields.required("terminals", terminals); }
};

std::string render_viewport(const Viewport& view) {
  if (!view.reason) return fmt::format("Sent. Job {} ends when the terminal asks for input again.", view.job_id);
  constexpr std::array meanings{"waiting for input", "silent, and may still be at work", "still at work", "ended"};
  std::string text = view.screen.truncated ? "[earlier lines are left out; terminal_read has some]\n" : "";
  text += view.screen.text;
  if (!view.screen.cursor.empty()) add_line(text, fmt::format("[full screen; cursor at {}]", view.screen.cursor));
  add_line(text, fmt::format("[{}: {}{}]", view.terminal.id, meanings.at(std::to_underlying(*view.reason)),
                             view.terminal.exit ? ", " + ending_of(*view.terminal.exit) : ""));
  return text;
}

std::string render_lines(const ScreenText& screen) {
  std::string text = screen.text;
  add_line(text, screen.line_end < screen.total_lines
                     ? fmt::format("[of {} lines; for earlier ones use offset={}]", screen.total_lines, screen.line_end)
                     : fmt::format("[of {} lines; none earlier is kept]", screen.total_lines));
  return text;
}

std::string render_listing(const Listing& listing) {
  std::string text;
  for (const TerminalInfo& info : listing.terminals) {
    add_line(text, fmt::format("{} [{}, {}]{}{}", info.id, info.type, info.exit ? ending_of(*info.exit) : "running",
                               info.name.empty() ? "" : " ", info.name));
  }
  return text.empty() ? "There are no terminals." : text;
}

Task<Viewport> look(std::shared_ptr<Terminal> terminal, Patience patience, Stop stop) {
  const Result<WaitReason> reason = co_await attempt(terminal->settle(patience, stop));
  // Stopping the wait must also stop what it was waiting for.
  if (stop.stop_requested()) std::ignore = co_await attempt(terminal->signal("SIGINT"));
  co_return {terminal->info(), co_await terminal->read(), co_await reason};
}

Task<JobEnding> look_as_job(std::shared_ptr<Terminal> terminal, std::string text, bool submit, JobLink link) {
  co_await terminal->type(std::move(text), submit);
  const Viewport view = co_await look(std::move(terminal), Patience::endless, link.stop);
  link.print(render_viewport(view));
  co_return {false, std::string(name_of(*view.reason))};
}

struct TerminalTools {
  Context& ctx;
  Terminals& terminals;

  Task<Viewport> open(const OpenArgs& args, ToolCall& call) const {
    std::string cwd = co_await path_argument(call, args.cwd.empty() ? call.session().header().cwd : args.cwd);
    const auto terminal =
        co_await terminals.open(call.agent, args.type, text::one_line(args.name, 100), std::move(cwd), call.stop);
    co_return co_await look(terminal, Patience::limited, call.stop);
  }

  Task<Viewport> send(const SendArgs& args, ToolCall& call) const {
    const auto terminal = co_await terminals.find(call.agent, args.id);
    if (!args.in_background) {
      co_await terminal->type(args.text, args.submit);
      co_return co_await look(terminal, Patience::limited, call.stop);
    }
    auto* jobs = ctx.find<Jobs>();
    if (!jobs) co_return fail("JOBS_UNAVAILABLE", "background jobs are turned off here; send it in the foreground");
    JobSpec spec{&ctx, "pty-send", text::one_line(args.text, 200), terminal->mode(),
                 std::bind_front(look_as_job, terminal, args.text, args.submit)};
    co_return {.terminal = terminal->info(), .job_id = (co_await jobs->start(call.agent, std::move(spec))).id};
  }

  Task<ScreenText> read(const ReadArgs& args, ToolCall& call) const {
    co_return co_await (co_await terminals.find(call.agent, args.id))->read(args.offset, args.count);
  }

  Task<Delivered> signal(const SignalArgs& args, ToolCall& call) const {
    co_return {co_await (co_await terminals.find(call.agent, args.id))->signal(std::string(name_of(args.signal)))};
  }

  Task<Listing> list(const Nothing& /*args*/, ToolCall& call) const { co_return {co_await terminals.list(call.agent)}; }

  Task<Named> close(const Named& args, ToolCall& call) const {
    co_await terminals.close(call.agent, args.id);
    co_return args;
  }
};

Result<> apply(Context& ctx, Tools& tools, Terminals& terminals) {
  const auto& own = ctx.own<TerminalTools>(ctx, terminals);
  const auto add = [&]<class Args, class Value>(const char* name, const char* description,
                                                Task<Value> (TerminalTools::*run)(const Args&, ToolCall&) const,
                                                auto render) {
    return tools.add(ctx,
                     Tool<Args, Value>{name, description, Concurrency::exclusive, std::bind_front(run, &own), render});
  };
  DSH_TRY(add("terminal_open",
              "Open a shell on a real terminal, for programs that need one: REPLs, debuggers, editors, prompts.",
              &TerminalTools::open, render_viewport));
  DSH_TRY(add("terminal_send",
              "Type in a terminal, wait until it asks for input or falls silent, and see what is new on the screen. "
              "To only wait, send no text without submit.",
              &TerminalTools::send, render_viewport));
  DSH_TRY(add("terminal_read", "Read a terminal's screen and the lines that have scrolled off it.",
              &TerminalTools::read, render_lines));
  DSH_TRY(add("terminal_signal", "Send a signal to the program in a terminal's foreground.", &TerminalTools::signal,
              [](const Delivered& delivered) { return fmt::format("Sent to process group {}.", delivered.group); }));
  DSH_TRY(add("terminal_list", "List your terminals.", &TerminalTools::list, render_listing));
  DSH_TRY(add("terminal_close", "Close a terminal, and end all that runs in it.", &TerminalTools::close,
              [](const Named& closed) { return fmt::format("Closed {}.", closed.id); }));
  return {};
}

}  // namespace

Plugin tool_terminal_plugin() { return define_plugin<apply>({.optional = true, .finds = {Jobs::key}}); }

}  // namespace dsh
