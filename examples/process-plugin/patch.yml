# From the repository's root: dsh --profile headless --patch examples/process-plugin/patch.yml TASK
- insert:
    - id: deny-commands
      name: process-plugin
      config:
        command: python3
        args: [examples/process-plugin/deny_commands.py]
        options: { phrases: [git push, rm -rf] }
