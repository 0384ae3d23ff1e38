// For reading a SQLite store other than the mounted one.
#pragma once

#include "kernel/context.h"
#include "plugins/session/store.h"

namespace dsh {

std::unique_ptr<SessionStore> open_sqlite_store(Context& ctx, std::string path);

}  // namespace dsh
