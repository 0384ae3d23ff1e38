// The `sessionPersistence` seam: where logs are kept.
#pragma once

#include <functional>

#include "base/task.h"
#include "plugins/session/event.h"

namespace dsh {

// `written` survives the process; `synced` survives the machine.
enum class Durability : uint8_t { written, synced };
enum class Access : uint8_t { read, write };

using EventVisitor = std::function<void(const SessionEvent&)>;

// A place between two events of a log. The default is its start. All but `events` is the store's own.
struct LogMark {
  Seq events = 0;
  int64_t offset = 0;
  int64_t checksum = 0;
  std::string version;

  void describe(Fields& fields) {
    fields.required("events", events).at_least(0);
    fields.sparse("offset", offset).at_least(0);
    fields.sparse("checksum", checksum);
    fields.sparse("version", version);
  }
};

// A bounded run of valid events.
struct LogPage {
  std::vector<SessionEvent> events;
  LogMark end;
  bool is_last = false;
  std::string damage;  // What follows the last page, if anything does.
};

// Bytes derived from the events before a mark.
struct Checkpoint {
  LogMark mark;
  std::string bytes;
};

// One open log. With write access, its holder is the only writer until it is destroyed.
class SessionLog {
 public:
  virtual ~SessionLog() = default;

  virtual const SessionHeader& header() const = 0;

  // A writer reads to the last page before it appends, which moves any damage aside.
  virtual Task<LogPage> read(LogMark from) = 0;
  // Some of the marks at which `read` starts a page, if they can be had for much less than reading the events.
  virtual Task<std::vector<LogMark>> page_starts() { co_return {}; }
  // Whether all before the mark is still as it was when the mark was made.
  virtual Task<bool> holds(LogMark mark) = 0;

  // Buffers the event. It is written soon, and a failure to write shows in the next flush.
  virtual void append(const SessionEvent& event) = 0;
  // After a failure the log is still valid, and a later flush may succeed.
  virtual Task<> flush(Durability durability) = 0;
  // For a log that was copied in: lists it as last changed at that time.
  virtual Task<> backdate(int64_t epoch_ms) = 0;

  // The latest checkpoint. Ask `holds` before using it.
  virtual Task<std::optional<Checkpoint>> read_cache() = 0;
  // Stores bytes derived from all the events appended so far.
  virtual Task<> write_cache(std::string bytes) = 0;
};

struct StoredSession {
  std::string id;
  std::string cwd;
  int64_t updated_ns = 0;
  std::optional<Error> fault;  // Why it cannot be opened.
};

// What is known of a session without opening it.
struct SessionStamp {
  std::string id;
  int64_t version = 0;  // Differs whenever the log does.
  int64_t updated_ns = 0;
  std::shared_ptr<const std::string> place;  // The store's own.
};

class SessionStore {
 public:
  static constexpr std::string_view key = "sessionPersistence";
  virtual ~SessionStore() = default;

  // The file or folder that holds the sessions.
  virtual const std::string& location() const = 0;

  // Fails with SESSION_ALREADY_EXISTS.
  virtual Task<std::unique_ptr<SessionLog>> create(SessionHeader header) = 0;
  // Fails with SESSION_NOT_FOUND, SESSION_LOCKED, UNSUPPORTED_FORMAT or DAMAGED.
  virtual Task<std::unique_ptr<SessionLog>> open(std::string id, Access access) = 0;
  // As `open` for reading, without a search.
  virtual Task<std::unique_ptr<SessionLog>> open_stamped(SessionStamp stamp) {
    return open(std::move(stamp.id), Access::read);
  }
  // Newest first. With a `cwd`, only the sessions of that folder.
  virtual Task<std::vector<StoredSession>> list(std::optional<std::string> cwd, size_t limit) = 0;
  // All sessions, quickly and in no order. An id comes twice if its log was copied within the store.
  virtual Task<std::vector<SessionStamp>> stamps() = 0;
  // Fails with SESSION_NOT_FOUND or SESSION_LOCKED.
  virtual Task<> remove(std::string id) = 0;
};

Failed no_such_session(std::string_view id);
Failed session_exists(std::string_view id);
Failed session_locked(std::string_view id);

struct Replayed {
  LogMark end;
  std::string damage;
};

// Visits the valid events that follow a mark, holding one page at a time.
Task<Replayed> replay_log(SessionLog& log, LogMark from, EventVisitor visit);

}  // namespace dsh
