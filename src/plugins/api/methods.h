// The groups of methods that the `api` plugin adds.
#pragma once

#include "kernel/launch.h"
#include "plugins/api/api.h"
#include "plugins/prompt/system_prompt.h"
#include "plugins/tools/tools.h"

namespace dsh::api {

Result<> add_handshake_methods(Context& ctx, Api& api, const Launch& launch);
Result<> add_session_methods(Context& ctx, Api& api, Tools& tools, SystemPrompt& prompt);
Result<> add_prompt_methods(Context& ctx, Api& api);
Result<> add_history_methods(Context& ctx, Api& api);
Result<> add_catalog_methods(Context& ctx, Api& api, Llm& llm, AgentPresets& presets, Commands& commands);

}  // namespace dsh::api
