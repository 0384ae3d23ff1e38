// A session's events as lines for a person.
#pragma once

#include "plugins/session/event.h"

namespace dsh {

// `progress` is what a run shows as it goes. `transcript` adds prompts, answers and whole tool results.
enum class Detail : uint8_t { progress, transcript };

// Whole lines, or nothing. The text may hold anything that a model or tool wrote.
std::string narrate(const SessionEvent& event, Detail detail);

}  // namespace dsh
