// The events that a plugin in another process can listen to.
#pragma once

#include "base/error.h"

namespace dsh::foreign {

// A policy that listened to a misspelt name would never be asked, and so allow everything.
Result<> require_known_event(std::string_view name);

}  // namespace dsh::foreign
