// A front end's connection, as the host sees it. Any number of viewers can follow one session.
#pragma once

#include "base/turnstile.h"
#include "plugins/approval/approval.h"
#include "plugins/questions/questions.h"

namespace dsh {

enum class EventDetail : uint8_t { none, messages, all };
constexpr auto names_of(EventDetail /*tag*/) { return std::to_array<std::string_view>({"none", "messages", "all"}); }

// `messages` leaves out what is streamed, and later logged whole.
inline bool includes(EventDetail detail, const SessionEvent& event) {
  if (detail != EventDetail::messages) return detail == EventDetail::all;
  return event.type != logged::AssistantChunk::type && event.type != "tool/output";
}

// Await `SessionHost::leave` before destroying it.
class Viewer {
 public:
  virtual ~Viewer() = default;

  // Each event comes once and in order, though perhaps late and from the stored log.
  virtual void show(const std::string& session_id, const SessionEvent& event) = 0;
  // After the events that led to it. A viewer that is behind gets only the latest.
  virtual void show_status(const std::string& session_id, AgentStatus status) = 0;
  virtual void show_closed(const std::string& session_id) = 0;

  // Without room it is shown nothing, and its sessions start no further step.
  virtual bool has_room() const = 0;
  virtual Task<> until_room(Stop stop) = 0;

  // All of a session's viewers are asked, and the first answer counts. One that cannot answer fails. The
  // request's agent may be a subagent of the session that the viewer follows.
  virtual Task<ApprovalAnswer> approve(const ApprovalRequest& request, Stop stop) = 0;
  virtual Task<Answers> ask(const AskUser& request, Stop stop) = 0;

  // Hold this while making something large for the viewer, so that there is one such thing at a time, and room for it.
  Task<Turnstile::Pass> admit_bulk(Stop stop) {
    Turnstile::Pass pass = co_await bulk_->enter(stop);
    co_await until_room(stop);
    co_return pass;
  }

 private:
  std::shared_ptr<Turnstile> bulk_ = std::make_shared<Turnstile>();
};

}  // namespace dsh
