# Upstream's rows, plugins and config keys that have no counterpart here. A patch that names one gets a notice
# instead of an error. A trailing * matches any ending.
rows:
  [acp-app*, api-*, client-*, code-runtime*, command-feedback, connection, cordis-*, directory-picker, headless-startup, hmr,
   host-*, locale, mcp-client, message-feedback, modules, plugin-inventory, sdk-app*,
   session-checkpoint-policy, session-log-*, session-projection*, session-telemetry-*, shell-env, skill-badge, storage*, timer,
   tool-workflow, typert*, ui-*, web-app/*, web-runtime, web-startup,
   workflow-*, workspace]
keys:
  agent-instructions: [dshHome, maxSourceBytes]
  agent-loop: [agents]
  attachment-local: [dshHome, maxImagesPerMessage, maxMessageImageBytes]
  bash-local: [cwd]
  bash-sandbox: [cwd]
  credentials-local: [debounceMs, watch]
  file-reference-local: [excludedDirectories, maxEntries, maxResults]
  fs-local: [cwd, diffBasisMaxBytes]
  fs-sandbox: [cwd, diffBasisMaxBytes]
  pwsh-local: [cwd]
  pwsh-sandbox: [cwd]
  sdk-jsonrpc-server: [maxTokensAsSuccess]
  session-persistence-jsonl: [preparedSessionCacheSize]
  session-persistence-sqlite: [preparedSessionCacheSize]
  session-query-sqlite: [journalMode, maxLimit, persistedInspectConcurrency, readWindowMax]
  session-reference: [candidateLimit]
  session-title: [fallbackMaxBytes, fallbackMaxWords]
  settings-file: [debounceMs, watch]
  skill-filesystem: [dshHome, watch, watchFollowSymlinks, watchMaxProjects, watchPollIntervalMs, watchStabilityThresholdMs,
                     watchUsePolling]
  system-prompt: [toolOrder]
  tmux-context: [refreshIntervalMs]
  terminal-bash: [exactProbeAfterMs, handoffGraceMs, pollIntervalMs, scrollbackMaxBytes]
  tool-bash-persistent: [backendType]
  tool-fs: [readStreamMinSize]
  tool-fs-search: [graceMs, sampleOverCapGlobResults, searchMetaMaxBytes, stderrMaxBytes]
  tool-pwsh-persistent: [backendType]
  tool-terminal: [enableRunInBackground, maxResultBytes]
  tools: [maxParallelSubCalls, mode]
  web-fetch-http: [maxBodyChars, timeoutMs]
  web-search-exa: [highlightsPerResult, numResults]
  web-search-perplexity: [maxTokens, model]
