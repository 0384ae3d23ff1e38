# The API on the standard streams.
- insert:
    - { id: session-host, name: session-host }
    - { id: api, name: api }
    - { id: api-rewind, name: api-rewind }
    - { id: api-subagents, name: api-subagents }
    - { id: sdk-jsonrpc-server, name: sdk-jsonrpc-server }
