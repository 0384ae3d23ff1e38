# One task, with nobody to ask.
- id: system-prompt
  merge:
    persona: Nobody can answer questions during this run. Where the task is unclear, make a sensible choice and say which.

- { id: tool-ask-user, disabled: true }

- insert:
    - { id: headless-runner, name: headless }
