# The model's part in `dsh demo`, as config for llm-replay. It is a written script, not a recording.
providers: [{ id: demo }]
replies:
  - - { type: text, text: "[scripted] I'll run the test to see how it fails." }
    - { type: tool-call, id: run-test, name: bash, arguments: '{"command": "bash test.sh", "description": "Run the test"}' }
  - - { type: text, text: "[scripted] It fails for the year 2000. I'll find the function and read it." }
    - { type: tool-call, id: find, name: grep, arguments: '{"pattern": "is_leap_year\\(\\)"}' }
    - { type: tool-call, id: read, name: read, arguments: '{"file_path": "leap.sh"}' }
  - - { type: text, text: "[scripted] The rule for years divisible by 400 is missing." }
    - type: tool-call
      id: fix
      name: edit
      arguments: '{"file_path": "leap.sh", "old_string": "$1 % 100 != 0", "new_string": "($1 % 100 != 0 || $1 % 400 == 0)"}'
    - { type: tool-call, id: rerun-test, name: bash, arguments: '{"command": "bash test.sh", "description": "Run it again"}' }
  - - type: text
      text: "[scripted] Fixed is_leap_year in leap.sh: a century year is a leap year if it is divisible by 400. The test now passes."
