// One session's rows in the SQLite store.
#pragma once

#include "kernel/context.h"
#include "plugins/session/store.h"
#include "plugins/sqlite/connection.h"

namespace dsh::sqlite {

struct OpenedRow {
  SessionHeader header;
  int64_t key = 0;  // A new session has none before its first write.
  os::Fd lock;      // Held by a writer.
};

// `ctx` runs the writes that nobody waits for.
std::unique_ptr<SessionLog> make_log(Context& ctx, Connection& connection, OpenedRow row);

}  // namespace dsh::sqlite
