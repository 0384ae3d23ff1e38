// The process's own resource limits. Its later children inherit them.
#pragma once

#include <cstddef>

namespace dsh::os {

// Each raises the soft limit as far toward the wanted value as the hard one allows.
void allow_open_files(size_t count);
void allow_stack(size_t bytes);

}  // namespace dsh::os
