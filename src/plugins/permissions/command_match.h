// Compares a rule's words with a shell command. To allow, all of the command must be understood; to refuse, a likeness
// is enough.
#pragma once

#include <string_view>

namespace dsh {

// Bare words and spaces, which mean the same in any shell: no operator, quote, expansion or variable prefix.
bool is_plain_command(std::string_view command);

// Whether `command` is just these words. If they end in ` *`, further arguments may follow, bare or simply quoted.
bool is_just(std::string_view command, std::string_view words);

// Whether some part of `command` has these words in this order, whatever stands between or quotes them.
bool may_run(std::string_view command, std::string_view words);

}  // namespace dsh
