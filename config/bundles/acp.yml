# The Agent Client Protocol on the standard streams, for editors.
- insert:
    - { id: session-host, name: session-host }
    - { id: acp, name: acp }
