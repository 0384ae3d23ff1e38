// Tells the model where in tmux the harness runs, and which panes are beside it.
#include "base/os/file.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/context/logged_context.h"
#include "plugins/subprocess/subprocess.h"

namespace dsh {
namespace {

constexpr Millis time_limit{2000};
constexpr size_t max_listing_bytes = 4096;
constexpr const char* pane_format =
    "#{pane_id} is #{session_name}:#{window_index}.#{pane_index} in the window #{window_name}, at #{pane_current_path}";

struct Config {
  std::string program = "/usr/bin/tmux";

  void describe(Fields& fields) {
    fields.optional("tmuxPath", program, "Never looked up in PATH, which may lead into the workspace.");
  }
};

Task<Notes> describe_panes(const Config& config, Subprocess& subprocess, const NoteRequest& request) {
  const std::optional<std::string> server = os::env("TMUX");
  const std::optional<std::string> pane = os::env("TMUX_PANE");
  if (!server || !pane) co_return {};
  std::string listing;
  // A tmux client obeys its server. Confined to the socket's folder, it gives a false server nothing that the one
  // who put it there did not have.
  const std::string socket = co_await os::real_path(server->substr(0, server->find(',')));
  const std::string folder = os::parent_path(socket);
  const ProcessExit exit = co_await subprocess.run(
      {.argv = {config.program, "-u", "-S", socket, "list-panes", "-t", *pane, "-F", pane_format},
       .cwd = folder,
       .policy = {SandboxMode::workspace_write, folder},
       .timeout = time_limit,
       .on_output = [&](OutputStream,
                        std::string_view bytes) { listing += bytes.substr(0, max_listing_bytes - listing.size()); },
       .stop = request.stop});
  if (exit.exit_code != 0) co_return fail("TMUX_FAILED", "tmux did not answer: {}", text::one_line(listing, 200));
  co_return {{"tmux", fmt::format("The harness runs in the tmux pane {}. The panes of its window:\n{}", *pane,
                                  text::trim(listing))}};
}

Result<> apply(Context& ctx, const Config& config, LoggedContext& context, Subprocess& subprocess) {
  DSH_TRY(context.add(ctx, "tmux-context",
                      {Refresh::each_turn, std::bind_front(describe_panes, std::cref(config), std::ref(subprocess)),
                       "The harness no longer runs in tmux."}));
  return {};
}

}  // namespace

Plugin tmux_context_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
