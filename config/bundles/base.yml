# What every profile has. The order of rows does not matter: each loads when its services are there.
- insert:
    - { id: settings, name: settings-file }
    - { id: credentials, name: credentials-local }
    - { id: authorization, name: authorization }
    - { id: authorization-api-key, name: authorization-api-key }

    - { id: session-persistence-jsonl, name: session-persistence-jsonl }
    - { id: session-persistence-sqlite, name: session-persistence-sqlite, disabled: true }
    - { id: session, name: session }
    - { id: request-invariant, name: request-invariant }
    - { id: session-query-sqlite, name: session-query-sqlite }
    - { id: session-reference, name: session-reference }
    - { id: session-title, name: session-title }
    - { id: session-title-llm, name: session-title-first-prompt-llm }
    - { id: session-stats, name: session-stats }

    - { id: llm, name: llm }
    - { id: llm-deepseek, name: llm-deepseek }
    - { id: llm-pi-ai, name: llm-pi-ai }
    - { id: llm-retry, name: llm-retry }
    - { id: attachment-local, name: attachment-local }
    - { id: image-budget, name: image-budget }
    - { id: command-model, name: command-model }

    - { id: system-prompt, name: system-prompt }
    - { id: tools, name: tools }
    - { id: approval, name: user-approval }
    - { id: permission-rules, name: permission-rules }
    - id: permission
      name: permission-presets
      config:
        presets:
          read-only: { sandbox: read-only, approval: ask }
          workspace-write: { sandbox: workspace-write, approval: ask }
          danger-full-access: { sandbox: danger-full-access, approval: never }
    - { id: project-trust, name: project-trust }

    - { id: sandbox, name: sandbox-local }
    - { id: sandbox-policy, name: sandbox-policy }
    - { id: world, name: world }
    - { id: sandbox-notes, name: sandbox-notes }
    - { id: allowed-hosts, name: allowed-hosts }
    - { id: sandbox-proxy, name: sandbox-proxy }
    - { id: sandbox-ports, name: sandbox-ports }
    - { id: spill-local, name: spill-local }
    - { id: subprocess, name: subprocess-local }
    - { id: bash-sandbox, name: bash-sandbox }
    - { id: fs-sandbox, name: fs-sandbox }
    - { id: fs-observation-policy, name: fs-observation-policy }
    - { id: pwsh-sandbox, name: pwsh-sandbox, disabled: true }
    - { id: pty, name: terminal }
    - { id: terminal-bash, name: terminal-bash }
    - { id: jobs, name: jobs-local }
    - { id: command-jobs, name: command-jobs }
    - { id: spill-policy, name: spill-policy }
    - { id: timeout-policy, name: tool-call-timeout-policy }
    - { id: repeat-tool-reminder, name: repeat-tool-reminder }

    - { id: checkpoints, name: checkpoints }
    - { id: turn-checkpoints, name: turn-checkpoints }
    - { id: rewind, name: rewind }
    - { id: command-rewind, name: command-rewind }
    - { id: rewind-command, name: rewind-command }

    - { id: web, name: web }
    - { id: web-fetch-http, name: web-fetch-http }
    - { id: web-search-deepseek, name: web-search-deepseek }
    - { id: web-search-exa, name: web-search-exa }
    - { id: web-search-perplexity, name: web-search-perplexity }

    - { id: commands, name: commands }
    - { id: prices, name: prices }
    - { id: budget, name: budget }
    - { id: token-meter, name: token-meter }
    - { id: logged-context, name: logged-context }
    - { id: agent-presets, name: agent-presets }
    - { id: presets-command, name: presets-command }
    - { id: reference-command, name: reference-command }

    - { id: compaction-basic, name: compaction-basic }
    - { id: tool-result-pruner, name: compaction-tool-result-pruner }
    - { id: command-compact, name: command-compact }
    - { id: text-files, name: text-files }
    - { id: file-reference-local, name: file-reference-local }
    - { id: command-files, name: command-files }
    - { id: skill, name: skill }
    - { id: user-questions, name: user-questions }
    - { id: goal, name: goal }
    - { id: goal-round-driver, name: goal-round-driver }

    - { id: subagent, name: subagent }
    - { id: subagent-spawn-in-process, name: subagent-spawn-in-process }
    - { id: subagent-fork-in-process, name: subagent-fork-in-process }
    - { id: subagent-codex, name: subagent-codex, disabled: true }
    - { id: subagent-claude-code, name: subagent-claude-code, disabled: true }
    - { id: subagent-acp, name: subagent-acp, disabled: true }
    - { id: subagent-dsh-sdk, name: subagent-dsh-sdk, disabled: true }

    - { id: agent-loop, name: agent-loop }
    - { id: agent, name: agent }
    - { id: agent-default-model, name: agent-default-model }

    - { id: auth-command, name: auth-command }
    - { id: models-command, name: models-command }
    - { id: demo, name: demo }
    - { id: doctor, name: doctor }
    - { id: sandbox-command, name: sandbox-command }
    - { id: permissions-command, name: permissions-command }
    - { id: trust-command, name: trust-command }
    - { id: sessions-command, name: sessions-command }
    - { id: replay-command, name: replay-command }
    - { id: import-command, name: import-command }
    - { id: gc-command, name: gc-command }

    # What the model of a standard session is given. Other presets have rows of their own in place of these.
    - id: preset-standard
      group: true
      preset: standard
      config:
        - { id: tool-bash, name: tool-bash }
        - { id: tool-jobs, name: tool-jobs }
        - { id: tool-sandbox-port, name: tool-sandbox-port }
        - { id: tool-pwsh, name: tool-pwsh, disabled: true }
        - { id: tool-bash-persistent, name: tool-bash-persistent, disabled: true }
        - { id: tool-pwsh-persistent, name: tool-pwsh-persistent, disabled: true }
        - { id: tool-terminal, name: tool-terminal, disabled: true }
        - { id: tool-str-replace-editor, name: tool-str-replace-editor, disabled: true }

        - { id: tool-fs, name: tool-fs }
        - { id: tool-fs-search, name: tool-fs-search }

        - { id: agent-instructions, name: agent-instructions }
        - { id: skill-filesystem, name: skill-filesystem }
        - { id: tool-skill, name: tool-skill }
        - { id: memory, name: memory }
        - { id: time-context, name: time-context, disabled: true }
        - { id: tmux-context, name: tmux-context, disabled: true }

        - { id: tool-todo, name: tool-todo }
        - { id: tool-ask-user, name: tool-ask-user }
        - { id: plan-mode, name: plan-mode }
        - { id: tool-goal, name: tool-goal }
        - { id: command-goal, name: command-goal }
        - { id: schedule, name: schedule, disabled: true }
        - { id: tool-web, name: tool-web }
        - { id: tool-session-query, name: tool-session-query, disabled: true }

        - { id: named-agents, name: named-agents }
        - { id: tool-subagent, name: tool-subagent, config: { backgroundMode: continuable } }
        - id: tool-subagent-fork
          name: tool-subagent
          config: { provider: fork, toolName: subagent_fork, backgroundMode: continuable }
        - id: tool-subagent-codex
          name: tool-subagent
          disabled: true
          config: { provider: codex, toolName: subagent_codex, backgroundMode: continuable }
        - id: tool-subagent-claude-code
          name: tool-subagent
          disabled: true
          config: { provider: claude-code, toolName: subagent_claude_code, backgroundMode: continuable }
        - id: tool-subagent-acp
          name: tool-subagent
          disabled: true
          config: { provider: acp, toolName: subagent_acp, backgroundMode: continuable }
        - id: tool-subagent-dsh-sdk
          name: tool-subagent
          disabled: true
          config: { provider: dsh-sdk, toolName: subagent_dsh, backgroundMode: continuable }
        - { id: tool-subagent-control, name: tool-subagent-control }
        - { id: tool-subagent-list-agents, name: tool-subagent-control/list-agents }
        - { id: tool-subagent-report, name: tool-subagent-report }
        - { id: tool-ralph, name: tool-ralph }
        - { id: tool-agent-team, name: tool-agent-team, disabled: true }
