// The table of built-in plugins. A row's `name` is looked up here.
#pragma once

#include "kernel/loader.h"

namespace dsh {

Plugin agent_plugin();
Plugin agent_default_model_plugin();
Plugin agent_loop_plugin();
Plugin agent_loop_chat_plugin();
Plugin agent_presets_plugin();
Plugin attachment_local_plugin();
Plugin bash_local_plugin();
Plugin bash_sandbox_plugin();
Plugin budget_plugin();
Plugin commands_plugin();
Plugin credentials_local_plugin();
Plugin demo_plugin();
Plugin doctor_plugin();
Plugin fs_local_plugin();
Plugin fs_memory_plugin();
Plugin fs_observation_policy_plugin();
Plugin fs_sandbox_plugin();
Plugin headless_plugin();
Plugin llm_plugin();
Plugin llm_deepseek_plugin();
Plugin llm_replay_plugin();
Plugin llm_retry_plugin();
Plugin logged_context_plugin();
Plugin persona_plugin();
Plugin presets_command_plugin();
Plugin prices_plugin();
Plugin process_plugin();
Plugin request_invariant_plugin();
Plugin sandbox_local_plugin();
Plugin sandbox_policy_plugin();
Plugin session_plugin();
Plugin session_persistence_jsonl_plugin();
Plugin session_persistence_sqlite_plugin();
Plugin sessions_command_plugin();
Plugin settings_file_plugin();
Plugin shell_dry_run_plugin();
Plugin spill_local_plugin();
Plugin subprocess_local_plugin();
Plugin system_prompt_plugin();
Plugin token_meter_plugin();
Plugin tool_bash_plugin();
Plugin tool_fs_plugin();
Plugin tool_fs_search_plugin();
Plugin tools_plugin();
Plugin user_approval_plugin();
Plugin world_plugin();

inline constexpr auto builtins = std::to_array<CatalogEntry>({
    {"agent", agent_plugin},
    {"agent-default-model", agent_default_model_plugin},
    {"agent-loop", agent_loop_plugin},
    {"agent-loop-chat", agent_loop_chat_plugin},
    {"agent-presets", agent_presets_plugin},
    {"attachment-local", attachment_local_plugin},
    {"bash-local", bash_local_plugin},
    {"bash-sandbox", bash_sandbox_plugin},
    {"budget", budget_plugin},
    {"commands", commands_plugin},
    {"credentials-local", credentials_local_plugin},
    {"demo", demo_plugin},
    {"doctor", doctor_plugin},
    {"fs-local", fs_local_plugin},
    {"fs-memory", fs_memory_plugin},
    {"fs-observation-policy", fs_observation_policy_plugin},
    {"fs-sandbox", fs_sandbox_plugin},
    {"headless", headless_plugin},
    {"llm", llm_plugin},
    {"llm-deepseek", llm_deepseek_plugin},
    {"llm-replay", llm_replay_plugin},
    {"llm-retry", llm_retry_plugin},
    {"logged-context", logged_context_plugin},
    {"persona", persona_plugin},
    {"presets-command", presets_command_plugin},
    {"prices", prices_plugin},
    {"process-plugin", process_plugin},
    {"request-invariant", request_invariant_plugin},
    {"sandbox-local", sandbox_local_plugin},
    {"sandbox-policy", sandbox_policy_plugin},
    {"session", session_plugin},
    {"session-persistence-jsonl", session_persistence_jsonl_plugin},
    {"session-persistence-sqlite", session_persistence_sqlite_plugin},
    {"sessions-command", sessions_command_plugin},
    {"settings-file", settings_file_plugin},
    {"shell-dry-run", shell_dry_run_plugin},
    {"spill-local", spill_local_plugin},
    {"subprocess-local", subprocess_local_plugin},
    {"system-prompt", system_prompt_plugin},
    {"token-meter", token_meter_plugin},
    {"tool-bash", tool_bash_plugin},
    {"tool-fs", tool_fs_plugin},
    {"tool-fs-search", tool_fs_search_plugin},
    {"tools", tools_plugin},
    {"user-approval", user_approval_plugin},
    {"world", world_plugin},
});

}  // namespace dsh
