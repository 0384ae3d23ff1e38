// For front ends that mount a script of their own.
#pragma once

#include "kernel/plugin.h"

namespace dsh {

Plugin llm_replay_plugin();

}  // namespace dsh
