// Checks values against JSON Schemas, in a process that can do nothing else.
#pragma once

#include "base/task.h"

namespace dsh::schema {

// Answers plugins/schema/protocol.h on the standard streams.
Task<> answer_host();

}  // namespace dsh::schema
