// The narrowest confinement, for a helper that parses untrusted data.
#pragma once

#include "base/error.h"

namespace dsh::os {

// From now on the process can only compute, and use the descriptors that it has. It can open, start and signal nothing.
Result<> seal_self();

}  // namespace dsh::os
