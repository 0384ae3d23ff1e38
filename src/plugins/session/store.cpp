#include "plugins/session/store.h"

namespace dsh {

Failed no_such_session(std::string_view id) {
  return fail("SESSION_NOT_FOUND", "there is no session \"{}\"; `dsh sessions list` shows those there are", id);
}

Failed session_exists(std::string_view id) {
  return fail("SESSION_ALREADY_EXISTS", "there is already a session {}", id);
}

Failed session_locked(std::string_view id) {
  return fail("SESSION_LOCKED", "session {0} is open in another process. Wait for it, or branch off with `--fork {0}`.",
              id);
}

Task<Replayed> replay_log(SessionLog& log, LogMark from, EventVisitor visit) {
  while (true) {
    LogPage page = co_await log.read(std::move(from));
    for (const SessionEvent& event : page.events) visit(event);
    if (page.is_last) co_return {std::move(page.end), std::move(page.damage)};
    from = std::move(page.end);
  }
}

}  // namespace dsh
