// The `sessionPersistence` seam: where logs are kept.
#pragma once

#include <functional>

#include "base/task.h"
#include "plugins/session/event.h"

namespace dsh {

// `written` survives the process; `synced` survives the machine.
enum class Durability : uint8_t { written, synced };
enum class Access : uint8_t { read, write };

// May be called on a pool thread, so it touches nothing that the event loop can reach.
using EventVisitor = std::function<void(const SessionEvent&)>;

// One open log. With write access, its holder is the only writer until it is destroyed.
class SessionLog {
 public:
  virtual ~SessionLog() = default;

  virtual const SessionHeader& header() const = 0;

  // Visits the valid events in order. Returns a description of the damage that follows them, if there is any.
  // With write access, the first replay moves the damage aside; a writer replays, or finds a cache, before it appends.
  virtual Task<std::optional<std::string>> replay(EventVisitor visit) = 0;

  // Buffers the event. It is written soon, and a failure to write shows in the next flush.
  virtual void append(const SessionEvent& event) = 0;
  // After a failure the log is still valid, and a later flush may succeed.
  virtual Task<> flush(Durability durability) = 0;

  // Bytes derived from the log, given back only while the log is exactly as it was when they were stored.
  virtual Task<std::optional<std::string>> read_cache() = 0;
  virtual Task<> write_cache(std::string bytes) = 0;
};

struct StoredSession {
  std::string id;
  std::string cwd;
  int64_t updated_ns = 0;
  std::optional<Error> fault;  // Why it cannot be opened.
};

class SessionStore {
 public:
  static constexpr std::string_view key = "sessionPersistence";
  virtual ~SessionStore() = default;

  // Fails with SESSION_ALREADY_EXISTS.
  virtual Task<std::unique_ptr<SessionLog>> create(SessionHeader header) = 0;
  // Fails with SESSION_NOT_FOUND, SESSION_LOCKED, UNSUPPORTED_FORMAT or DAMAGED.
  virtual Task<std::unique_ptr<SessionLog>> open(std::string id, Access access) = 0;
  // Newest first. With a `cwd`, only the sessions of that folder.
  virtual Task<std::vector<StoredSession>> list(std::optional<std::string> cwd, size_t limit) = 0;
  // Fails with SESSION_NOT_FOUND or SESSION_LOCKED.
  virtual Task<> remove(std::string id) = 0;
};

}  // namespace dsh
