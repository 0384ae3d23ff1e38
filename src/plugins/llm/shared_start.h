#pragma once

#include "plugins/llm/request.h"

namespace dsh {

// Put this in `Transcript::encoded` of a new transcript that begins with the messages of another, which never changes.
// An adapter then encodes those once for all that share them.
struct SharedStart {
  std::shared_ptr<const Transcript> transcript;
};

}  // namespace dsh
