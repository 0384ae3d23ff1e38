// Tells the model where in tmux the harness runs, and which panes are beside it.
#include <charconv>

#include "base/os/socket.h"
#include "base/os/system.h"
#include "base/text.h"
#include "kernel/plugin.h"
#include "plugins/context/logged_context.h"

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

// The sandbox closes the host's sockets, so the client runs outside it. A client obeys its server, and a command can
// replace a socket in /tmp; so it is given only one that the user's own server holds.
Task<std::string> list_panes(const Config& config, std::string_view address, std::string pane) {
  const std::string path(text::take_until(address, ','));
  os::Pid server = 0;
  std::from_chars(address.begin(), address.end(), server);
  const os::Fd socket = co_await os::pin_socket(path, server);
  const auto client = co_await os::Child::start(
      {{config.program, "-u", "-S", "/proc/self/fd/3", "list-panes", "-t", pane, "-F", pane_format}}, socket);
  const os::ExitStatus exit = co_await client->end(time_limit);
  if (exit.code != 0)
    co_return fail("TMUX_FAILED", "tmux did not answer: {}", text::one_line(client->stderr_tail(), 200));
  const os::Fd output = client->take_stdout();
  output.set_nonblocking();
  std::string listing;
  output.read_available(listing);
  co_return std::string(text::head(listing, max_listing_bytes));
}

Task<Notes> describe_panes(const Config& config, const NoteRequest& /*request*/) {
  const std::optional<std::string> address = os::env("TMUX");
  const std::optional<std::string> pane = os::env("TMUX_PANE");
  if (!address || !pane) co_return {};
  const std::string listing = co_await list_panes(config, *address, *pane);
  co_return {{"tmux", fmt::format("The harness runs in the tmux pane {}. The panes of its window:\n{}", *pane,
                                  text::trim(listing))}};
}

Result<> apply(Context& ctx, const Config& config, LoggedContext& context) {
  DSH_TRY(context.add(
      ctx, "tmux-context",
      {Refresh::each_turn, std::bind_front(describe_panes, std::cref(config)), "The harness no longer runs in tmux."}));
  return {};
}

}  // namespace

Plugin tmux_context_plugin() { return define_plugin<apply>({.optional = true}); }

}  // namespace dsh
