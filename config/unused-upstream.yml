# Upstream's rows, plugins and config keys that have no counterpart here. A patch that names one gets a notice
# instead of an error. A trailing * matches any ending.
rows:
  [agent-instructions, agent-presets, api-*, attachment-local, client-*, code-runtime*, command-*, commands,
   compaction-*, connection, cordis-*, directory-picker, file-reference-local, goal*, headless-startup, hmr, host-*,
   jobs*, llm-pi-ai, locale, mcp-client, message-feedback, modules, permission*, plan-mode, plugin-inventory,
   pwsh-*, repeat-tool-reminder, session-checkpoint-policy, session-log-*, session-projection*, session-query-*,
   session-reference, session-stats, session-telemetry-*, session-title*, shell-env, skill*, spill-policy, storage*,
   subagent*, timeout-policy, timer, token-meter, tool-ask-user, tool-call-timeout-policy, tool-goal, tool-jobs,
   tool-pwsh, tool-ralph, tool-result-pruner, tool-skill, tool-str-replace-editor, tool-subagent*, tool-todo,
   tool-web, tool-workflow, typert*, ui-*, user-questions, web, web-*, webserver, workflow-*, workspace]
keys:
  agent-loop: [agents]
  bash-local: [cwd]
  bash-sandbox: [cwd]
  credentials-local: [debounceMs, watch]
  fs-local: [cwd, diffBasisMaxBytes]
  fs-sandbox: [cwd, diffBasisMaxBytes]
  session-persistence-jsonl: [preparedSessionCacheSize]
  settings-file: [debounceMs, watch]
  system-prompt: [toolOrder]
  tool-bash: [enableRunInBackground]
  tool-fs: [readStreamMinSize]
  tool-fs-search: [graceMs, sampleOverCapGlobResults, searchMetaMaxBytes, stderrMaxBytes]
  tools: [maxParallelSubCalls, mode]
