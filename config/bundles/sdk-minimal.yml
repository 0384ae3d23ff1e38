# A whole tree, used without the base bundle: the API, and a model with a persistent shell and an editor.
- insert:
    - { id: settings, name: settings-file }
    - { id: credentials, name: credentials-local }
    - { id: session-persistence-jsonl, name: session-persistence-jsonl }
    - { id: session, name: session }
    - { id: request-invariant, name: request-invariant }
    - { id: session-query-sqlite, name: session-query-sqlite }
    - { id: session-title, name: session-title }

    - { id: llm, name: llm }
    - { id: llm-deepseek, name: llm-deepseek }
    - { id: llm-pi-ai, name: llm-pi-ai }
    - { id: llm-retry, name: llm-retry }

    - { id: system-prompt, name: system-prompt }
    - id: persona
      name: persona
      config:
        text: You are a software engineer. Do the user's task in {{cwd}}, with the shell and the editor.
        complete: true
        includeRuntimeContext: false
    - { id: logged-context, name: logged-context }
    - { id: token-meter, name: token-meter }
    - { id: compaction-basic, name: compaction-basic }

    - { id: sandbox, name: sandbox-local }
    - { id: sandbox-policy, name: sandbox-policy }
    - { id: world, name: world }
    - { id: sandbox-notes, name: sandbox-notes }
    - { id: allowed-hosts, name: allowed-hosts }
    - { id: sandbox-proxy, name: sandbox-proxy }
    - { id: sandbox-ports, name: sandbox-ports }
    - { id: spill-local, name: spill-local }
    - { id: subprocess, name: subprocess-local }
    - { id: fs-sandbox, name: fs-sandbox }
    - { id: tools, name: tools }
    - { id: permission-rules, name: permission-rules }
    - { id: project-trust, name: project-trust }
    - { id: timeout-policy, name: tool-call-timeout-policy }
    - { id: persistent-bash, name: tool-bash-persistent }
    - { id: str-replace-editor, name: tool-str-replace-editor }

    - { id: commands, name: commands }
    - { id: budget, name: budget }
    - { id: agent-presets, name: agent-presets }
    - { id: agent-loop, name: agent-loop }
    - { id: agent, name: agent }
    - { id: agent-default-model, name: agent-default-model }

    - { id: session-host, name: session-host }
    - { id: api, name: api }
    - { id: sdk-jsonrpc-server, name: sdk-jsonrpc-server }
