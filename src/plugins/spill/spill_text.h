#pragma once

#include "kernel/context.h"
#include "plugins/spill/spill.h"

namespace dsh {

// Stores a whole text, and returns its path. Fails with SPILL_UNAVAILABLE if no store is mounted.
inline Result<std::string> spill_text(const Context& ctx, std::string_view session_id, std::string_view label,
                                      std::string_view text) {
  auto* store = ctx.find<SpillStore>();
  if (!store) return fail("SPILL_UNAVAILABLE", "no spill store is mounted");
  const auto file = DSH_TRY(store->create(session_id, label));
  DSH_TRY(file->append(text));
  return file->path();
}

}  // namespace dsh
