// Reading a secret from a person.
#pragma once

#include <string>

#include "base/async.h"

namespace dsh::os {

// Writes `prompt` to standard error, and reads a line from the terminal on standard input without showing it.
Task<std::string> read_hidden_line(std::string prompt, Stop stop);

}  // namespace dsh::os
