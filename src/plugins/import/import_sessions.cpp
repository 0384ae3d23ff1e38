#include "base/bytes.h"
#include "base/crc.h"
#include "base/os/file.h"
#include "base/os/private_file.h"
#include "base/os/system.h"
#include "plugins/attachments/attachments.h"
#include "plugins/import/import.h"

namespace dsh::import {
namespace {

constexpr size_t max_attachment_bytes = 100 << 20;

// Enough to tell whether two logs went the same way, in four bytes an event.
using Trail = std::vector<uint32_t>;

void extend(Trail& trail, const SessionEvent& event) {
  trail.push_back(static_cast<uint32_t>(extend_crc(event.time, event.type)));
}

Task<Trail> trail_of(SessionLog& log) {
  Trail trail;
  co_await replay_log(log, {}, [&](const SessionEvent& event) { extend(trail, event); });
  co_return trail;
}

}  // namespace

// The source is read twice, since the header that a copy starts with depends on its events.
Task<SessionImport> import_session(Sessions& sessions, const Source& source, Stop stop) {
  SessionImport outcome;
  Trail theirs;
  auto reader = co_await source.open();
  for (LogPage page; !page.is_last;) {
    if (stop.stop_requested()) co_await aborted();
    page = co_await reader->next();
    outcome.damage = page.damage;
    for (const SessionEvent& event : page.events) {
      extend(theirs, event);
      if (event.type != logged::AssistantChunk::type) collect_digests(to_json_text(event), outcome.attachments);
    }
  }
  const SessionHeader header = reader->header();

  auto earlier = co_await attempt(sessions.open(header.id, Access::read));
  if (!earlier && earlier.error().code != "SESSION_NOT_FOUND") co_return Failed(earlier.error());
  const Trail ours = earlier ? co_await trail_of(**earlier) : Trail();
  const auto [our_end, their_end] = std::ranges::mismatch(ours, theirs);
  if (theirs.empty()) outcome.change = Change::empty;
  if (their_end == theirs.end()) co_return outcome;
  const Failed diverged =
      fail("SESSION_DIVERGED", "its log and the copy here have gone different ways; the copy stays as it is");
  if (our_end != ours.end()) co_return diverged;

  const auto log = co_await (earlier ? sessions.open(header.id, Access::write) : sessions.create_log(header));
  if (co_await trail_of(*log) != ours) co_return diverged;
  int64_t last_time = header.created_at;
  reader = co_await source.open();
  for (LogPage page; !page.is_last;) {
    if (stop.stop_requested()) co_await aborted();
    page = co_await reader->next();
    for (const SessionEvent& event : page.events) {
      if (event.seq < std::ssize(ours) || event.seq >= std::ssize(theirs)) continue;
      log->append(event);
      last_time = event.time;
    }
    co_await log->flush(page.is_last ? Durability::synced : Durability::written);
  }
  co_await log->backdate(std::clamp<int64_t>(last_time, 0, os::now_ms()));
  outcome.change = earlier ? Change::extended : Change::added;
  co_return outcome;
}

Result<bool> import_attachment(const std::string& from_home, const std::string& to_home, std::string_view digest) {
  const std::string name = fmt::format("{}/{}/{}", attachment_objects_folder, digest.substr(0, 2), digest);
  const std::string from = os::join_path(from_home, name);
  const std::string to = os::join_path(to_home, name);
  if (os::status(to) || !os::status(from)) return false;
  const std::string bytes = DSH_TRY(DSH_TRY(os::File::open_to_read(from)).read(0, max_attachment_bytes));
  if (sha256_hex(bytes) != digest) return fail("ATTACHMENT_CORRUPT", "{} is damaged", from);
  DSH_TRY(os::publish_private_file(to, bytes));
  return true;
}

}  // namespace dsh::import
